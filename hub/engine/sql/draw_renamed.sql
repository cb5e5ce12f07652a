-- A record that the batch renames can be named by its new key. If that rename is done already, by its old key.
INSERT INTO {drawn}
SELECT DISTINCT ON (key) key, id, false
FROM (
    SELECT CASE WHEN stored.id IS NULL THEN incoming.key ELSE incoming.new_key END AS key,
           coalesce(stored.id, holder.id) AS id
    FROM {targets} AS incoming {find_stored} {find_holder}
    WHERE incoming.new_key IS NOT NULL AND (stored.id IS NOT NULL OR (
        SELECT true FROM hub_change
        WHERE record_id = holder.id AND entity = %(history)s AND key = incoming.key AND before ? 'key'
        LIMIT 1
    ))
) AS renamed
WHERE NOT EXISTS (SELECT FROM {drawn} AS drawn WHERE drawn.key = renamed.key)
