-- The link that a key names, or else one of its golden record. A link in quarantine has no golden record yet.
SELECT coalesce(named.link_id, (
    SELECT id FROM hub_link WHERE golden_id = living::bigint ORDER BY state <> 'live', id + 0 LIMIT 1
)) AS id
FROM ({named}) AS named, hub_current_golden(named.golden_id::text) AS living
WHERE living IS NOT NULL OR (SELECT state = 'live' AND golden_id IS NULL FROM hub_link WHERE id = named.link_id)
LIMIT 1
