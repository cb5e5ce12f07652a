-- The records that the batch created or restored, and that are still there.
SELECT id, key, publisher FROM {table}
WHERE id BETWEEN {first} AND {last} AND created_batch_id = {undone} AND {in_scope}
UNION ALL
SELECT id, key, publisher FROM {table} WHERE id = ANY (ARRAY(
    SELECT record_id FROM hub_change WHERE batch_id = {undone} AND entity = {history} AND operation = 'restore'
))
