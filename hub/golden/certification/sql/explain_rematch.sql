-- Say why a rematch moves these links. A steward's reason stays, and so does a link's own unless it made the match.
UPDATE hub_link AS link
SET reason = coalesce(jsonb_strip_nulls(%(reasons)s::jsonb -> id::text), '{{}}') || jsonb_build_object('rematch', %(batch)s)
WHERE golden_id = ANY(%(losers)s::bigint[]) AND state = 'live'
    AND (reason IS NULL OR (%(reasons)s::jsonb ? id::text AND NOT reason ? 'steward'))
