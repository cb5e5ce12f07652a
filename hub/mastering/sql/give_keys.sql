-- Give each golden record this key if it is free. Among several that want one key, `hub` goes first.
INSERT INTO hub_masteredkey (location_id, domain, golden_id, key, link_id)
SELECT DISTINCT ON (wanted) %(location)s, %(domain)s, golden_id, wanted, link_id
FROM (SELECT *, {key} COLLATE "C" AS wanted FROM mastering_keyless) AS keyless
WHERE NOT EXISTS (
    SELECT FROM hub_masteredkey
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = keyless.wanted AND is_held OFFSET 0
)
ORDER BY wanted, publisher <> 'hub', link_id
ON CONFLICT (golden_id) DO UPDATE SET key = excluded.key, is_held = true
