-- The next rows of a load, as one text for each column, so that Python touches no row.
SELECT count(*), max(load_row), count(attributes), count(load_marks), ARRAY[{counts}], {texts}
FROM ({block}) AS block
