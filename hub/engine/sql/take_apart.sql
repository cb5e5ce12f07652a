-- Where a combined row was rejected, withdraw its faults and take out the rows that it was made of, in two halves.
CREATE TEMP TABLE {apart} ON COMMIT DROP AS
SELECT * FROM (
    SELECT *, ntile(2) OVER (of_key ORDER BY "row") AS half, count(*) OVER of_key AS rows,
           max("row") OVER of_key AS combined
    FROM {repeated} AS incoming
    WHERE NOT faulty
    WINDOW of_key AS (PARTITION BY {identity})
) AS numbered
WHERE rows > 1 AND combined IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error');

DELETE FROM {faults} WHERE entity = %(entity)s AND "row" IN (SELECT combined FROM {apart});
DELETE FROM {repeated} WHERE "row" IN (SELECT "row" FROM {apart});
