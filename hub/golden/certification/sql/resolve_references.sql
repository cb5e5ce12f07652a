-- Replace a reference's key by its golden id, or quarantine the contribution.
CREATE TEMP TABLE certify_named ON COMMIT DROP AS
SELECT sent.publisher, sent.key, target, named.link_id IS NOT NULL AND named.golden_id IS NULL AS is_quarantined,
       -- A key of the target. When its link moves, the reference is looked up again.
       coalesce(
           (SELECT key FROM hub_link WHERE id = named.link_id),
           (SELECT key FROM hub_link WHERE golden_id = target::bigint ORDER BY state <> 'live', id + 0 LIMIT 1),
           substring(sent.key FROM '^[^:]+:(.+)$') COLLATE "C"
       ) AS watched
FROM (
    SELECT DISTINCT publisher, ("values" ->> %(field)s) COLLATE "C" AS key FROM certify_cleaned
    WHERE "values" ->> %(field)s IS NOT NULL
) AS sent
LEFT JOIN LATERAL ({named}) AS named ON true
CROSS JOIN hub_current_golden(named.golden_id::text) AS target;

INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT %(location)s, %(domain)s, link_id, %(target)s, named.watched
FROM certify_cleaned AS cleaned
JOIN certify_named AS named ON named.publisher = cleaned.publisher AND named.key = cleaned.values ->> %(field)s
WHERE named.watched <> named.key
ON CONFLICT DO NOTHING;

UPDATE certify_cleaned AS cleaned
SET "values" = cleaned.values || jsonb_build_object(%(field)s::text, named.target),
    cause = CASE WHEN named.target IS NULL THEN 'unknown_reference' ELSE cleaned.cause END,
    message = CASE WHEN named.target IS NOT NULL THEN cleaned.message ELSE concat_ws(' ', cleaned.message, format(
        CASE WHEN is_quarantined THEN 'Its %%s, ''%%s'', is itself in quarantine. It follows once that %%s is settled.'
            ELSE 'Its %%s, ''%%s'', is no %%s of %%s. Send that %%3$s, or correct the key.' END,
        %(field)s::text, named.key, %(target)s::text, cleaned.publisher
    )) END
FROM certify_named AS named
WHERE named.publisher = cleaned.publisher AND named.key = cleaned.values ->> %(field)s;

DROP TABLE certify_named
