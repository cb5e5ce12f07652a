-- The keys that plain records got or lost in this batch.
SELECT (SELECT key FROM {table} WHERE id = touched.id) AS key FROM ({touched}) AS touched WHERE operation <> 'update'
UNION ALL
SELECT unnest(ARRAY[key, after ->> 'key']) FROM hub_change
WHERE batch_id = %(batch)s AND entity = %(target)s AND operation = 'update' AND before ? 'key'
