-- The oldest requests on a channel after an id. `ctid` lets a statement that holds the domain's lock find them again.
-- With `publisher = …` the planner could walk the primary key instead, past every request that was ever acked.
SELECT ctid, id, state, operation, changed, told, sent
FROM hub_request
WHERE location_id = %(location)s AND domain = %(domain)s AND state IN ('unread', 'read')
    AND (publisher, id) > (%(publisher)s, %(after)s) AND publisher <= %(publisher)s
ORDER BY publisher, id
LIMIT %(limit)s
