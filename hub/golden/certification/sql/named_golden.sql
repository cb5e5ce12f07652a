-- The living golden record that a key names. When the link with the key `watched` moves, it is looked up again.
SELECT target, found.link_id, found.link_id IS NOT NULL AND found.golden_id IS NULL AS is_quarantined, coalesce(
    (SELECT key FROM hub_link WHERE id = found.link_id),
    (SELECT key FROM hub_link WHERE golden_id = target::bigint ORDER BY state <> 'live', id + 0 LIMIT 1),
    substring(item.key FROM '^[^:]+:(.+)$') COLLATE "C"
) AS watched
FROM (SELECT) AS always
LEFT JOIN LATERAL ({found}) AS found ON true
CROSS JOIN hub_current_golden(found.golden_id::text) AS target
OFFSET 0
