-- For each field of one golden record, the claim that survives.
SELECT DISTINCT ON (field COLLATE "C") field, value, batch, publisher, key
FROM (
    SELECT claim.*, link.publisher, link.key, {votes} AS votes
    FROM hub_link AS link, hub_claims(link) AS claim
    WHERE link.golden_id = {golden} AND link.state = 'live'
) AS claim
ORDER BY field COLLATE "C", {preferences} {recency}
