-- One attribute's values, each with the configuration under which it came, and its batch if that read a file.
-- Undos, and conversions that set the value aside, do not count as its origin: they only moved it.
WITH found AS MATERIALIZED (
    SELECT stored.id, stored.attributes ->> {holder} AS text, coalesce({zone}, {location_zone}) AS zone,
           CASE WHEN {needs_origin} THEN coalesce((
               SELECT max(change.batch_id)
               FROM hub_change AS change, jsonb_each(change.after) AS written
               WHERE change.record_id = stored.id AND change.entity = {entity}
                   AND starts_with(written.key, 'attributes.') AND written.value = stored.attributes -> {holder}
                   AND (
                       SELECT load.kind <> 'undo' AND (load.kind <> {conversion} OR written.key = {field})
                       FROM hub_batch AS batch JOIN hub_load AS load ON load.id = batch.load_id
                       WHERE batch.id = change.batch_id
                   )
           ), stored.created_batch_id) END AS batch_id
    FROM {table} AS stored
    WHERE {among} AND jsonb_typeof(stored.attributes -> {holder}) <> 'object'
), origins AS (
    SELECT id, configuration_version, CASE WHEN parts @? '$[*].details.dots_may_group' THEN id END AS file
    FROM hub_batch
    WHERE id = ANY (ARRAY(SELECT DISTINCT batch_id FROM found))
)
SELECT found.id, text, zone, configuration_version, file FROM found LEFT JOIN origins ON origins.id = batch_id
