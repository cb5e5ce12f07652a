-- Where a naming of the undone batch is still in force, put the one before it in force again.
INSERT INTO hub_naming (location_id, entity, record_id, field, batch_id, link_ids, golden_ids)
SELECT location_id, entity, record_id, field, %(batch)s, earlier.link_ids, earlier.golden_ids
FROM hub_naming AS undone
LEFT JOIN LATERAL (
    SELECT link_ids, golden_ids FROM hub_naming
    WHERE (record_id, entity, field) = (undone.record_id, undone.entity, undone.field) AND batch_id + 0 < %(undone)s
    ORDER BY batch_id DESC LIMIT 1
) AS earlier ON true
WHERE batch_id = %(undone)s AND entity = %(entity)s AND NOT EXISTS (
    SELECT FROM hub_naming
    WHERE (record_id, entity, field) = (undone.record_id, undone.entity, undone.field) AND batch_id + 0 > %(undone)s
    OFFSET 0
)
