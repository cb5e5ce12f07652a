-- Mark as due the links that refer to one of these keys, and as dirty the golden records that may do so in an override.
INSERT INTO certify_due (domain, link_id)
SELECT domain, link_id
FROM ({keys}) AS changed, LATERAL (
    SELECT domain, link_id FROM hub_reference
    WHERE location_id = %(location)s AND target = %(target)s AND key = changed.key OFFSET 0
) AS reference
WHERE domain = %(domain)s AND (SELECT true FROM hub_link WHERE location_id = %(location)s AND domain = %(domain)s LIMIT 1);

INSERT INTO certify_dirty (domain, golden_id)
SELECT domain, id FROM hub_goldenrecord
WHERE location_id = %(location)s AND domain = %(domain)s AND overrides IS NOT NULL AND (
    SELECT true FROM hub_change WHERE batch_id = %(batch)s AND entity = %(target)s AND before ? 'key' LIMIT 1
)
