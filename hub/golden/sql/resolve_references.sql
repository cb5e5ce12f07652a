-- Replace a reference's key by its golden id, or quarantine the contribution. Its own publisher's key comes first.
UPDATE certify_cleaned AS cleaned
SET ("values", cause, message) = (
    SELECT cleaned.values || jsonb_build_object(%(field)s::text, target),
           CASE WHEN target IS NULL THEN 'unknown_reference' ELSE cleaned.cause END,
           CASE WHEN target IS NOT NULL THEN cleaned.message ELSE concat_ws(' ', cleaned.message, format(
               'Its %%s, ''%%s'', is no %%s of %%s. Send that %%3$s, or correct the key.',
               %(field)s::text, cleaned.values ->> %(field)s, %(target)s::text, cleaned.publisher
           )) END
    FROM hub_current_golden((
        SELECT golden_id::text FROM hub_link
        WHERE location_id = %(location)s AND domain = %(target)s AND key = cleaned.values ->> %(field)s
            AND publisher IN (cleaned.publisher, %(default_publisher)s) AND state <> 'withdrawn'
        ORDER BY publisher <> cleaned.publisher, state <> 'live', id DESC
        LIMIT 1
    )) AS target
)
WHERE "values" ->> %(field)s IS NOT NULL
