-- Replace a reference's keys by what they name, or quarantine the contribution.
CREATE TEMP TABLE certify_named ON COMMIT DROP AS
SELECT sent.publisher, sent.cell, outcome.*
FROM (
    SELECT DISTINCT publisher, ("values" ->> %(field)s) COLLATE "C" AS cell FROM certify_cleaned
    WHERE "values" ->> %(field)s IS NOT NULL
) AS sent, LATERAL (
    SELECT CASE WHEN count(target) = count(*) THEN {cell} END AS target,
           min(item.key) FILTER (WHERE target IS NULL) AS unknown,
           bool_and(is_quarantined) FILTER (WHERE target IS NULL) AS is_quarantined,
           array_agg(watched) FILTER (WHERE watched <> item.key) AS watched
    FROM (SELECT {keys} AS key) AS item, LATERAL ({named}) AS named
) AS outcome;

INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT %(location)s, %(domain)s, link_id, %(target)s, unnest(named.watched)
FROM certify_cleaned AS cleaned
JOIN certify_named AS named ON named.publisher = cleaned.publisher AND named.cell = cleaned.values ->> %(field)s
WHERE named.watched IS NOT NULL
ON CONFLICT DO NOTHING;

UPDATE certify_cleaned AS cleaned
SET "values" = jsonb_strip_nulls(cleaned.values || jsonb_build_object(%(field)s::text, named.target)),
    cause = CASE WHEN named.target IS NULL THEN 'unknown_reference' ELSE cleaned.cause END,
    message = CASE WHEN named.target IS NOT NULL THEN cleaned.message ELSE concat_ws(' ', cleaned.message, format(
        CASE WHEN is_quarantined THEN 'Its %%s, ''%%s'', is itself in quarantine. It follows once that %%s is settled.'
             WHEN %(to_domain)s THEN 'Its %%s, ''%%s'', is no %%s of %%s. Send that %%3$s, or correct the key.'
             ELSE 'Its %%s, ''%%s'', is the key of no %%s. Add that %%3$s, or correct the key.' END,
        %(field)s::text, named.unknown, %(target)s::text, cleaned.publisher
    )) END
FROM certify_named AS named
WHERE named.publisher = cleaned.publisher AND named.cell = cleaned.values ->> %(field)s;

DROP TABLE certify_named
