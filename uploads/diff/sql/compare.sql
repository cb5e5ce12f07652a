-- List the keys that only one side has, or whose fingerprints differ.
CREATE TEMP TABLE {differences} ON COMMIT DROP AS
SELECT coalesce(later.key, earlier.key) AS key,
       CASE WHEN earlier.key IS NULL THEN 'new' WHEN later.key IS NULL THEN 'removed' ELSE 'updated' END AS status,
       earlier."row" AS old_row, later."row" AS new_row,
       coalesce(later.high, earlier.high) AS high, coalesce(later.low, earlier.low) AS low
FROM {old} AS earlier
FULL JOIN {new} AS later ON later.key = earlier.key
WHERE (later.high IS DISTINCT FROM earlier.high OR later.low IS DISTINCT FROM earlier.low)
  AND coalesce(later.key, earlier.key) IS NOT NULL
