-- Note the keys that this pass's contributions refer to.
DELETE FROM hub_reference WHERE link_id = ANY(ARRAY(SELECT link_id FROM certify_cleaned WHERE NOT is_new));

INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT DISTINCT %(location)s, %(domain)s, link_id, reference.value, "values" ->> reference.key
FROM certify_cleaned, jsonb_each_text(%(references)s) AS reference
WHERE "values" ->> reference.key IS NOT NULL
