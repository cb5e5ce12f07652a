-- Of a key's rows that are not rejected, and so identical, keep the first.
WITH sound AS (
    SELECT "row", row_number() OVER (PARTITION BY {identity} ORDER BY "row") AS position
    FROM {repeated} AS incoming
    WHERE NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND entity = %(entity)s AND level = 'error')
), dropped AS (
    DELETE FROM {input} WHERE "row" IN (SELECT "row" FROM sound WHERE position > 1) RETURNING 1
)
SELECT count(*) FROM dropped
