-- The new targets of each record that refers to one in mastering_left. A reference goes wherever the link or golden
-- record in its naming has gone.
CREATE TEMP TABLE mastering_moves ON COMMIT DROP AS
WITH referrers AS MATERIALIZED (
    SELECT referrer.id, {ids} AS ids, naming.link_ids, naming.golden_ids
    FROM {table} AS referrer
    LEFT JOIN LATERAL (
        SELECT * FROM hub_naming
        WHERE record_id = referrer.id AND entity = %(entity)s AND field = %(field)s ORDER BY batch_id DESC LIMIT 1
    ) AS naming ON true
    -- What this batch has just sent was looked up after the links moved.
    WHERE {refers} AND (naming.batch_id IS DISTINCT FROM %(batch)s OR %(undone)s IS NOT NULL)
), items AS (
    SELECT id, unnest(ids) AS target_id, link_ids, golden_ids FROM referrers
)
SELECT items.id, array_agg(DISTINCT coalesce(named.record_id, former.successor_id, items.target_id)) AS ids,
       CASE WHEN bool_and(link_ids IS NULL AND golden_ids IS NULL) THEN array_agg(DISTINCT {golden}) END AS own_golden_ids
FROM items
LEFT JOIN mastering_left AS former ON former.record_id = items.target_id
LEFT JOIN LATERAL (
    SELECT (SELECT {record} FROM hub_masteredkey AS held WHERE golden_id = now) AS record_id
    FROM hub_named_goldens(link_ids, golden_ids, %(batch)s)
    WHERE was = former.golden_id AND hub_current_golden(now::text) IS NOT NULL
) AS named ON true
GROUP BY items.id;

-- A reference without a naming gets one with its present targets, so that it goes back if a split reverses this merge.
INSERT INTO hub_naming (location_id, entity, record_id, field, batch_id, golden_ids)
SELECT %(location)s, %(entity)s, id, %(field)s, %(batch)s, own_golden_ids FROM mastering_moves WHERE own_golden_ids IS NOT NULL
ON CONFLICT (record_id, entity, field, batch_id) DO UPDATE SET golden_ids = excluded.golden_ids
