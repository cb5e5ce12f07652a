-- Replace a reference's key by its golden id, or quarantine the contribution. Its own publisher's key comes first,
-- and a key that is in use comes before one that a renamed record had. That record's present key is noted too,
-- so that the reference goes on following it.
INSERT INTO hub_reference (location_id, domain, link_id, target, key)
SELECT %(location)s, %(domain)s, link_id, %(target)s, renamed.key
FROM certify_cleaned AS cleaned, LATERAL ({renamed}) AS renamed
WHERE cleaned.values ->> %(field)s IS NOT NULL
ON CONFLICT DO NOTHING;

UPDATE certify_cleaned AS cleaned
SET ("values", cause, message) = (
    SELECT cleaned.values || jsonb_build_object(%(field)s::text, target),
           CASE WHEN target IS NULL THEN 'unknown_reference' ELSE cleaned.cause END,
           CASE WHEN target IS NOT NULL THEN cleaned.message ELSE concat_ws(' ', cleaned.message, format(
               'Its %%s, ''%%s'', is no %%s of %%s. Send that %%3$s, or correct the key.',
               %(field)s::text, cleaned.values ->> %(field)s, %(target)s::text, cleaned.publisher
           )) END
    FROM hub_current_golden((
        SELECT golden_id::text
        FROM (
            SELECT id, publisher, state, golden_id, NULL::bigint AS renamed_in FROM hub_link
            WHERE location_id = %(location)s AND domain = %(target)s AND key = cleaned.values ->> %(field)s
            UNION ALL
            SELECT id, publisher, state, golden_id, renamed_in FROM ({renamed}) AS renamed
        ) AS named
        WHERE publisher IN (cleaned.publisher, %(default_publisher)s) AND state <> 'withdrawn'
        ORDER BY publisher <> cleaned.publisher, state <> 'live', renamed_in DESC NULLS FIRST, id DESC
        LIMIT 1
    )) AS target
)
WHERE "values" ->> %(field)s IS NOT NULL
