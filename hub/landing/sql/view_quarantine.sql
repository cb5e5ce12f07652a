-- The view `quarantine`: the contributions that wait for a steward.
SELECT link.id, link.domain::text AS entity, link.publisher::text, link.key::text, link.cause, link.message,
       shown.ids[1] AS golden_id, array_remove(shown.ids[2:], NULL) AS candidates,
       (SELECT attributes FROM hub_contribution WHERE id = link.contribution_id) AS sent
FROM hub_link AS link, LATERAL (
    SELECT array_agg(coalesce((SELECT key::text FROM hub_masteredkey WHERE golden_id = id), id::text) ORDER BY place) AS ids
    FROM unnest(array_prepend(link.golden_id, link.candidate_ids)) WITH ORDINALITY AS listed (id, place)
) AS shown
WHERE link.location_id = {location} AND link.domain = ANY({domains}::text[]) AND link.state = 'live'
    AND link.cause <> 'rejected'
