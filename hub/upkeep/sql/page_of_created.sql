-- The next ids that a batch created, whether they are still there or have been deleted since.
WITH present AS (
    SELECT id FROM {table}
    WHERE id > %(after)s AND id <= %(last)s AND created_batch_id = %(batch)s AND {in_scope}
    ORDER BY id LIMIT %(limit)s
), deleted AS (
    SELECT DISTINCT record_id FROM hub_change
    WHERE record_id > %(after)s
      AND record_id <= (SELECT CASE WHEN count(*) = %(limit)s THEN max(id) ELSE %(last)s END FROM present)
      AND entity = %(entity)s AND operation = 'delete' AND (before ->> 'created_batch_id')::bigint = %(batch)s
    ORDER BY record_id LIMIT %(limit)s
)
TABLE present UNION TABLE deleted ORDER BY id LIMIT %(limit)s
