-- Give `hub` a claim on each edited field. An edit in a form always counts as a change, even if `hub` had that value
-- before, or clears a value that only another publisher gave.
UPDATE hub_link AS link
SET claims = hub_all_claims(link) || (
    SELECT coalesce(jsonb_object_agg(field, jsonb_build_array(%(batch)s, link.values -> field)), '{{}}')
    FROM jsonb_object_keys(edited.attributes) AS field
)
FROM {input} AS edited
WHERE link.location_id = %(location)s AND link.domain = %(domain)s AND link.publisher = 'hub'
    AND link.key = coalesce(edited.new_key, edited.key)
    AND link.key = ANY (ARRAY(SELECT coalesce(new_key, key) FROM {input}))
    AND link.state = 'live' AND link.cause IS NULL
    AND NOT EXISTS (SELECT FROM {faults} WHERE "row" = edited."row" AND level = 'error')
