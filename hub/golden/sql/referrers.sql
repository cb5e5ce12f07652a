-- The links, of any domain, whose contributions name a key of one of these golden records.
SELECT reference.domain, reference.link_id, (SELECT golden_id FROM hub_link WHERE id = reference.link_id) AS golden_id
FROM ({goldens}) AS target,
LATERAL (SELECT key FROM hub_link WHERE golden_id = target.id OFFSET 0) AS link,
LATERAL (
    SELECT domain, link_id FROM hub_reference
    WHERE location_id = %(location)s AND target = %(domain)s AND key = link.key OFFSET 0
) AS reference
UNION ALL
-- Also the golden records that refer to them by an override. No index finds those, but overrides are few.
SELECT domain, NULL, id FROM hub_goldenrecord
WHERE location_id = %(location)s AND overrides IS NOT NULL
    AND EXISTS (SELECT FROM jsonb_each_text(overrides), unnest(string_to_array(value, ';')) AS item WHERE item IN (
        SELECT unnest(target.id || ARRAY(SELECT id FROM hub_goldenrecord WHERE merged_into = target.id))::text
        FROM ({goldens}) AS target
    ))
