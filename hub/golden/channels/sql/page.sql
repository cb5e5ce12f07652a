-- The oldest requests on a channel after an id. `ctid` lets a statement that holds the domain's lock find them again.
SELECT ctid, id, state, operation, changed, told, sent
FROM hub_request
WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = %(publisher)s AND state IN ('unread', 'read')
    AND id > %(after)s
ORDER BY id
LIMIT %(limit)s
