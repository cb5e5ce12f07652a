-- Do not delete the created records that later work has changed. The tab from park_keys.sql is no change.
WITH later AS (
    SELECT record_id AS id, hub_merged(before ORDER BY batch_id DESC) AS as_written
    FROM hub_change
    WHERE record_id BETWEEN (SELECT min(id) FROM {plan}) AND (SELECT max(id) FROM {plan})
      AND location_id = %(location)s AND entity = %(history)s AND batch_id > %(undone)s AND batch_id <> ALL (%(harmless)s::bigint[])
    GROUP BY record_id
), differing AS (
    SELECT id FROM later
    WHERE (
        SELECT present IS DISTINCT FROM jsonb_populate_record(
            present, as_written || jsonb_build_object('attributes', hub_attributes(stored.attributes, as_written))
        )
        FROM {table} AS stored, jsonb_populate_record(stored, jsonb_build_object('key', rtrim(stored.key, E'\t'))) AS present
        WHERE stored.id = later.id
    )
), kept AS (
    DELETE FROM {plan} WHERE EXISTS (TABLE differing) AND id IN (TABLE differing) RETURNING *
)
INSERT INTO {faults} (entity, "row", key, publisher, level, value, code, message)
SELECT %(entity)s, id, sent_key, publisher, 'warning', sent_key, %(conflict)s,
       format('The %%s ''%%s'' stays, because it has been changed since.', %(entity)s, sent_key)
FROM kept
