-- One entity's part of the view `history`. A create has no row of history: the record names its batch.
SELECT created_batch_id, {name}::text, key::text COLLATE "default", 'create', NULL::text, NULL::text, NULL::text
FROM (
    SELECT DISTINCT ON (id) created_batch_id, key
    FROM (
        SELECT id, created_batch_id, key, NULL::bigint AS deleted_in FROM {table} AS record WHERE {owned}
        UNION ALL
        SELECT record_id, (before ->> 'created_batch_id')::bigint, key, batch_id FROM hub_change
        WHERE location_id = {location} AND entity = {name} AND operation = 'delete'
    ) AS known
    ORDER BY id, deleted_in DESC
) AS created
UNION ALL
SELECT batch_id, {name}, key::text COLLATE "default", operation, NULL, NULL, NULL FROM hub_change
WHERE location_id = {location} AND entity = {name} AND operation <> 'update'
UNION ALL
SELECT batch_id, {name}, change.key::text COLLATE "default", operation,
       coalesce({field_names}::jsonb ->> stored, regexp_replace(stored, '^attributes[.]', '')), old ->> stored, new ->> stored
FROM hub_change AS change,
LATERAL (SELECT {before} AS old, {after} AS new OFFSET 0) AS sides,
jsonb_object_keys(old || new) AS stored
WHERE location_id = {location} AND entity = {name} AND operation = 'update' AND stored <> 'publisher'
