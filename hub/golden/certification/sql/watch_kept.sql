-- A link can keep an earlier reference, such as while its change is in quarantine. Note what that names too.
INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT %(location)s, %(domain)s, cleaned.link_id, %(target)s, watched.key
FROM certify_cleaned AS cleaned,
LATERAL (SELECT claim.* FROM hub_link AS link, hub_claims(link) AS claim WHERE id = cleaned.link_id OFFSET 0) AS sent,
LATERAL (SELECT {kept} AS key) AS item,
LATERAL (
    SELECT CASE WHEN NOT %(to_domain)s THEN item.key COLLATE "C" ELSE (
        SELECT key FROM hub_link WHERE golden_id = hub_current_golden(item.key)::bigint
        ORDER BY state <> 'live', id + 0 LIMIT 1
    ) END AS key
) AS watched
WHERE NOT cleaned.is_new AND sent.field = %(field)s AND sent.value IS DISTINCT FROM cleaned.values ->> %(field)s
    AND watched.key IS NOT NULL
ON CONFLICT DO NOTHING
