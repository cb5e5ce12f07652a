-- The next ids that a batch created, whether they are still there or have been deleted since.
(SELECT id FROM {table} WHERE id > %(after)s AND id <= %(last)s AND created_batch_id = %(batch)s ORDER BY id LIMIT %(limit)s)
UNION
(SELECT DISTINCT record_id FROM hub_change
 WHERE record_id > %(after)s AND record_id <= %(last)s AND entity = %(entity)s AND operation = 'delete'
   AND before -> 'created_batch_id' = to_jsonb(%(batch)s)
 ORDER BY record_id LIMIT %(limit)s)
ORDER BY id LIMIT %(limit)s
