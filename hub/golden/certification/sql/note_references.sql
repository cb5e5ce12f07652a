-- Note the keys that this pass's contributions refer to.
DELETE FROM hub_reference WHERE link_id = ANY(ARRAY(SELECT link_id FROM certify_cleaned WHERE NOT is_new));

INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT DISTINCT %(location)s, %(domain)s, link_id, reference.target, reference.key
FROM certify_cleaned AS cleaned, LATERAL ({keys}) AS reference
WHERE reference.key IS NOT NULL
