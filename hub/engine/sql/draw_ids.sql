-- Draw an id for each named key that no record has, and that a sound row of the batch is to create.
-- A record that a feed brings back keeps the id that it had.
INSERT INTO {drawn}
SELECT named.key, coalesce(back.id, nextval(%(sequence)s)), true
FROM (
    SELECT DISTINCT item.key
    FROM {targets} AS coming
    JOIN batch_items AS item ON item.key = coming.key
    WHERE coming.operation IS DISTINCT FROM 'delete' AND coming.new_key IS NULL
      AND NOT EXISTS (SELECT FROM {faults} WHERE "row" = coming."row" AND entity = %(target)s AND level = 'error')
) AS named
{find_stored}
LEFT JOIN {returning} AS back ON back.key = named.key
WHERE stored.id IS NULL AND NOT EXISTS (SELECT FROM {drawn} AS drawn WHERE drawn.key = named.key)
