-- What waits in quarantine because of a golden record that has lost a link is matched again.
INSERT INTO certify_due (domain, link_id)
SELECT %(domain)s, waiting.id
FROM certify_goldens AS dirty,
LATERAL (SELECT id FROM hub_link WHERE candidate_ids @> ARRAY[dirty.id] OFFSET 0) AS waiting
WHERE dirty.shrunk
