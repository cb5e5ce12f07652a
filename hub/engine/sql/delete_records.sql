-- Delete records, and keep each whole in the history, unless this same batch created it.
WITH gone AS (
    DELETE FROM {table} AS stored
    USING {plan} AS planned
    WHERE stored.id = planned.id AND planned.operation = 'delete'
      AND stored.id = ANY (ARRAY(SELECT id FROM {plan} WHERE operation = 'delete'))
    RETURNING stored.*, planned.publisher AS deleted_by
), recorded AS (
    INSERT INTO hub_change AS change (location_id, batch_id, entity, record_id, key, operation, publisher, before)
    SELECT %(location)s, %(batch)s, %(entity)s, id, key, 'delete', coalesce(deleted_by, %(publisher)s),
           CASE WHEN attributes = '{{}}' THEN typed ELSE
               typed || (SELECT jsonb_object_agg('attributes.' || each.key, each.value) FROM jsonb_each(attributes) AS each)
           END
    FROM gone, LATERAL (SELECT jsonb_build_object({values}) AS typed) AS whole
    WHERE created_batch_id <> %(batch)s
    {on_conflict}
)
SELECT count(*) FROM gone
