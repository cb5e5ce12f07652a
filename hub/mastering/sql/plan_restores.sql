-- The staged records that were deleted, as the history has them. One that was deleted before its entity was
-- mastered has no golden record that remembers it, and is found through the batch that is being undone.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT * FROM (
    SELECT incoming."row", 'restore' AS operation, deleted.record_id AS id, incoming.key, record.created_batch_id,
           record.publisher, hub_attributes(NULL, deleted.before) - {references}::text[] AS attributes {columns}
    FROM (
        SELECT * FROM {input}
        WHERE "row" IN (SELECT golden_id FROM mastering_derived WHERE NOT is_founded OR %(undone)s IS NOT NULL)
        OFFSET 0
    ) AS incoming
    CROSS JOIN LATERAL (SELECT deleted_id FROM hub_masteredkey WHERE golden_id = incoming."row" OFFSET 0) AS held
    CROSS JOIN LATERAL (
        (SELECT record_id, before FROM hub_change
         WHERE held.deleted_id IS NOT NULL AND record_id = held.deleted_id
             AND (entity = %(domain)s AND operation = 'delete') IS TRUE
         ORDER BY batch_id + 0 DESC LIMIT 1)
        UNION ALL
        SELECT record_id, before FROM hub_change
        WHERE %(undone)s IS NOT NULL AND key = incoming.key AND operation = 'delete'
            AND (entity = %(domain)s AND batch_id = %(undone)s) IS TRUE
        LIMIT 1
    ) AS deleted
    CROSS JOIN jsonb_populate_record(NULL::{table}, deleted.before) AS record
    WHERE NOT EXISTS (SELECT FROM {table} WHERE id = deleted.record_id OFFSET 0)
        AND NOT EXISTS (SELECT FROM {table} AS stored WHERE {owned} AND stored.key = incoming.key OFFSET 0)
) AS restored
WHERE true {is_whole}
