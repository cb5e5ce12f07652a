-- The fields and attributes of an entity that these batches had a column for.
SELECT DISTINCT jsonb_object_keys(part -> 'columns')
FROM hub_batch, jsonb_array_elements(parts) AS part
WHERE id = ANY (%(batches)s::bigint[]) AND part ->> 'entity' = %(entity)s
