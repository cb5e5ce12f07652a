-- Give each rejected contribution among these one reject request, and withdraw those of the others.
WITH links AS MATERIALIZED (
    SELECT link.id, link.publisher, link.state = 'live' AND link.cause IS NOT DISTINCT FROM 'rejected' AS is_rejected,
           ARRAY(SELECT id FROM hub_request WHERE link_id = link.id AND operation = 'reject') AS requests
    FROM ({links}) AS due, LATERAL (SELECT * FROM hub_link WHERE id = due.id OFFSET 0) AS link
    WHERE link.domain = %(domain)s
    ORDER BY link.id
), withdrawn AS (
    DELETE FROM hub_request WHERE id = ANY(ARRAY(SELECT unnest(requests) FROM links WHERE NOT is_rejected))
)
INSERT INTO hub_request (location_id, domain, publisher, link_id, operation, state)
SELECT %(location)s, %(domain)s, publisher, id, 'reject', 'unread'
FROM links
WHERE is_rejected AND requests = '{{}}' AND publisher = ANY(%(publishers)s::text[])
