-- Delete records, and keep each whole in the history, unless this same batch created it.
-- They are read in spans of consecutive ids, so that the undo of a load needs few index lookups and no join.
WITH spans AS MATERIALIZED (
    SELECT min(id) AS first, max(id) AS last, coalesce(publisher, %(publisher)s) AS deleted_by
    FROM (
        SELECT id, publisher, id - row_number() OVER (PARTITION BY publisher ORDER BY id) AS skipped
        FROM (SELECT DISTINCT ON (id) id, publisher FROM {plan} WHERE operation = 'delete' ORDER BY id) AS planned
    ) AS numbered
    GROUP BY skipped, publisher
), recorded AS (
    INSERT INTO hub_change AS change (location_id, batch_id, entity, record_id, key, operation, publisher, before)
    SELECT %(location)s, %(batch)s, %(entity)s, id, key, 'delete', deleted_by, before
    FROM spans, LATERAL (
        SELECT id, key, CASE WHEN attributes = '{{}}' THEN {columns} ELSE {columns} || (
            SELECT jsonb_object_agg('attributes.' || each.key, each.value) FROM jsonb_each(attributes) AS each
        ) END AS before
        FROM {table}
        WHERE id BETWEEN first AND last AND created_batch_id <> %(batch)s
        OFFSET 0
    ) AS kept
    {on_conflict}
)
DELETE FROM {table} WHERE ctid = ANY (ARRAY(
    SELECT place FROM spans, LATERAL (SELECT ctid AS place FROM {table} WHERE id BETWEEN first AND last OFFSET 0) AS found
))
