-- The links that gave these golden records their value of a reference, the most recent last.
SELECT golden.id, claim.link_id, claim.contribution_id
FROM hub_goldenrecord AS golden, LATERAL (
    SELECT link.id AS link_id, contribution_id, publisher, key, batch, value
    FROM hub_link AS link, hub_claims(link)
    WHERE golden_id = golden.id AND state = 'live' AND field = %(field)s
    OFFSET 0
) AS claim
WHERE golden.id = ANY(%(ids)s::bigint[]) AND (golden.overrides ? %(field)s) IS NOT TRUE
    AND ARRAY(SELECT hub_current_golden(unnest(string_to_array(claim.value, ';'))))
        @> string_to_array(golden.values ->> %(field)s, ';')
ORDER BY claim.batch, claim.publisher, claim.key
