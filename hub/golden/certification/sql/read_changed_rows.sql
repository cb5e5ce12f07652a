-- A chunk of the changed rows, with a column for each stored value and each changed cell.
SELECT "row", line, key, golden_id, {columns} FROM certify_changed_rows WHERE number BETWEEN {first} AND {last}
