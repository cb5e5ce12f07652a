-- Each record's attributes as the batch left them, for the fields that only conversions have changed since.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
WITH items AS (
    SELECT change.record_id AS id, change.batch_id, item, value, %(fields)s::jsonb ->> item AS field
    FROM hub_change AS change, jsonb_each(change.before) AS earlier (item, value)
    WHERE change.record_id = ANY (ARRAY(
              SELECT record_id FROM hub_change WHERE batch_id = %(undone)s AND entity = %(history)s AND operation = 'update'
          ))
      AND change.entity = %(history)s AND change.batch_id >= %(undone)s AND %(fields)s::jsonb ? item
), fields AS (
    SELECT id, jsonb_object_agg(item, value ORDER BY batch_id DESC) FILTER (WHERE batch_id > %(undone)s) AS as_written
    FROM items
    GROUP BY id, field
    HAVING bool_or(batch_id = %(undone)s) AND bool_and(batch_id = ANY (%(harmless)s)) FILTER (WHERE batch_id > %(undone)s)
)
SELECT stored.id, {publisher} AS publisher, NULL::bigint AS fingerprint,
       hub_attributes(stored.attributes, records.as_written) AS attributes
FROM (SELECT id, hub_merged(as_written) AS as_written FROM fields GROUP BY id) AS records
JOIN {table} AS stored ON stored.id = records.id AND stored.id = ANY (ARRAY(SELECT id FROM fields))
