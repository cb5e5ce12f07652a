-- The next rows of a load, as one JSON array for each column, so that Python touches no row.
SELECT count(*), max(load_row), count(attributes), count(load_marks), {columns}
FROM ({block}) AS block
