-- The keys in acks of creates that are not linked to that request yet, each with whether a new link is all it needs.
-- Any other key changes master data, for example by joining two golden records, and so needs a batch.
SELECT request.id, given.key,
       row_number() OVER (PARTITION BY given.key ORDER BY request.id) = 1 AND known.id IS NULL
       AND (SELECT NOT ended OR deleted OR undone FROM hub_goldenrecord WHERE id = request.golden_id)
       AND NOT (%(single_link)s AND EXISTS (SELECT FROM hub_link
           WHERE golden_id = request.golden_id AND (state = 'live' AND publisher = %(publisher)s) IS TRUE OFFSET 0))
       AND (SELECT true FROM hub_reference
           WHERE location_id = %(location)s AND target = %(domain)s AND key = given.key LIMIT 1) IS NULL
FROM unnest(%(ids)s::bigint[], %(keys)s::text[]) AS given (id, key)
CROSS JOIN LATERAL (SELECT * FROM hub_request WHERE id = given.id OFFSET 0) AS request
LEFT JOIN LATERAL (
    SELECT id FROM hub_link
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = given.key AND publisher = %(publisher)s
    LIMIT 1
) AS known ON true
WHERE request.location_id = %(location)s AND request.domain = %(domain)s AND request.publisher = %(publisher)s
    AND request.operation = 'create' AND request.read_at IS NOT NULL
    -- A request that has a link and no ack was linked by recognising its values. The key in the ack overrules that.
    AND (request.link_id IS NULL
        OR (request.acked_at IS NULL AND given.key <> (SELECT key FROM hub_link WHERE id = request.link_id)))
ORDER BY request.id
