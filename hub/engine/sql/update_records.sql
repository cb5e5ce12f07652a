-- Update the records that differ, write their history, and count the changes to each field.
WITH differing AS (
    SELECT planned.id, stored.key AS stored_key, planned.publisher, planned.fingerprint, stored.created_batch_id,
           {before} AS before, {after} AS after, {planned}
    FROM ({rows}) AS planned
    JOIN {table} AS stored ON stored.id = planned.id AND stored.id = ANY (ARRAY(SELECT id FROM ({rows}) AS planned))
    WHERE ROW({stored}) IS DISTINCT FROM ROW({planned})
), updated AS (
    UPDATE {table} AS stored SET {assignments}, fingerprint = differing.fingerprint
    FROM differing
    WHERE stored.id = differing.id AND stored.id = ANY (ARRAY(SELECT id FROM differing))
), recorded AS (
    INSERT INTO hub_change AS change (location_id, batch_id, entity, record_id, key, operation, publisher, before, after)
    SELECT %(location)s, %(batch)s, %(entity)s, id, stored_key, 'update', coalesce(publisher, %(publisher)s), before, after
    FROM differing
    WHERE created_batch_id <> %(batch)s
    {on_conflict}
)
SELECT field.key, count(*), count(*) FILTER (WHERE field.value = 'null'), (SELECT count(*) FROM differing)
FROM differing, jsonb_each(after) AS field
WHERE created_batch_id <> %(batch)s
GROUP BY field.key
