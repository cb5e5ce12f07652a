-- The records that a batch has created or changed.
SELECT id, 'create' AS operation FROM {table} WHERE id BETWEEN {first} AND {last} AND created_batch_id = {batch} AND {in_scope}
UNION ALL
SELECT record_id, operation FROM hub_change WHERE batch_id = {batch} AND entity = {entity}
