-- Where a combined row broke a rule, withdraw its faults and give back the rows that it was made of, numbered
-- per key. Rows around a delete or a rename stay combined.
CREATE TEMP TABLE {apart} ON COMMIT DROP AS
SELECT * FROM (
    SELECT *, row_number() OVER (of_key ORDER BY "row") AS round, count(*) OVER of_key AS rounds,
           max("row") OVER of_key AS combined, bool_and(operation IS NULL AND new_key IS NULL) OVER of_key AS is_plain
    FROM {repeated} AS incoming
    WHERE NOT faulty
    WINDOW of_key AS (PARTITION BY {identity})
) AS numbered
WHERE rounds > 1 AND is_plain
  AND combined IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error');

DELETE FROM {faults} WHERE entity = %(entity)s AND level = 'error' AND "row" IN (SELECT combined FROM {apart});
