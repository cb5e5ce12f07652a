-- Free the keys that the batch took from one record and gave to another. A tab is added, which no key can hold.
WITH changed AS (
    SELECT * FROM hub_change WHERE batch_id = %(undone)s AND entity = %(history)s
), holders AS (
    SELECT (SELECT id FROM {table} AS holder WHERE {owned} AND holder.key = freed.key AND {same_publisher}) AS id
    FROM changed AS freed
    WHERE freed.operation = 'delete' OR freed.before ->> 'key' <> freed.after ->> 'key'
)
UPDATE {table} AS stored SET key = key || E'\t'
WHERE id = ANY (ARRAY(SELECT id FROM holders WHERE id IS NOT NULL))
  AND (created_batch_id = %(undone)s OR (
      SELECT operation = 'restore' OR after ->> 'key' = stored.key FROM hub_change
      WHERE batch_id = %(undone)s AND entity = %(history)s AND record_id = stored.id
  ))
RETURNING id
