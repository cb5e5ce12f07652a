-- Mark these requests as read, and store their present content so that it no longer changes.
UPDATE hub_request AS request
SET state = 'read', read_at = clock_timestamp(), sent = rendered.sent, told = rendered.told
FROM ({rendered}) AS rendered
WHERE rendered.id = request.id AND request.id = ANY(%(ids)s::bigint[])
