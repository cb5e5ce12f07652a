-- The sound rows whose order matters: a rename (or, with `deletes_wait`, a delete) and the other rows of its keys.
-- With `all_rows`, every sound row is listed if there is any such row.
WITH sound AS (
    SELECT "row", {publisher} AS publisher, key, new_key,
           new_key IS NOT NULL OR (%(deletes_wait)s AND operation IS NOT NULL) AS stands_alone, {parents} AS parents
    FROM {input} AS incoming
    WHERE NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND entity = %(entity)s AND level = 'error')
), uses AS (
    SELECT "row", count(*) OVER of_key > 1 AND bool_or(stands_alone) OVER of_key AS is_entangled
    FROM sound, unnest(ARRAY[key, new_key]) AS used
    WHERE used IS NOT NULL
    WINDOW of_key AS (PARTITION BY publisher, used)
)
SELECT * FROM sound
WHERE "row" IN (
    SELECT "row" FROM uses WHERE is_entangled OR (%(all_rows)s AND EXISTS (SELECT FROM uses WHERE is_entangled))
)
ORDER BY "row"
