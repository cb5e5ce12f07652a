-- The creates without a key whose golden record has just gained a link of that publisher by matching.
SELECT DISTINCT ON (request.id) request.id, link.id
FROM certify_decided AS decided,
LATERAL (SELECT * FROM hub_request WHERE golden_id = decided.golden_id OFFSET 0) AS request,
LATERAL (SELECT id, publisher, key FROM hub_link WHERE id = decided.id OFFSET 0) AS link
WHERE decided.golden_id < %(first_golden)s AND request.link_id IS NULL AND request.told IS NOT NULL
    AND request.publisher = link.publisher
ORDER BY request.id, link.key
