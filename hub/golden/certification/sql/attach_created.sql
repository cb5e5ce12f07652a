-- Tie these links to the create requests for which, it turns out, their records were made. The values that they repeat
-- from the request were echoes, and lose their claims.
WITH pairs AS MATERIALIZED (
    SELECT given.*, request.told, link.values
    FROM unnest(%(requests)s::bigint[], %(links)s::bigint[]) AS given (id, link_id),
    LATERAL (SELECT told FROM hub_request WHERE id = given.id OFFSET 0) AS request,
    LATERAL (SELECT "values" FROM hub_link WHERE id = given.link_id OFFSET 0) AS link
), answered AS (
    UPDATE hub_request AS request
    SET link_id = pairs.link_id, state = 'acked', sent = NULL, error = NULL, told = (
        SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(pairs.told)
        WHERE value <> coalesce(pairs.values ->> key, '')
            AND hub_loosely(value) = hub_loosely(coalesce(pairs.values ->> key, value))
    )
    FROM pairs WHERE pairs.id = request.id AND request.id = ANY(%(requests)s::bigint[])
)
UPDATE hub_link AS link
SET requested = true, claims = (
    SELECT coalesce(jsonb_object_agg(field, jsonb_build_array(batch, value)), '{{}}')
    FROM hub_claims(link) WHERE (hub_loosely(value) = hub_loosely(pairs.told ->> field)) IS NOT TRUE
)
FROM pairs WHERE pairs.link_id = link.id AND link.id = ANY(%(links)s::bigint[])
