-- The rows to load: those that differ, with all repeats of their keys.
SELECT new_row FROM {differences}
UNION ALL
SELECT repeated."row" FROM {repeats} AS repeated WHERE key IN (SELECT key FROM {differences})
