-- Set aside for a steward the requests that their publisher could not apply.
UPDATE hub_request AS request SET state = 'parked', error = given.error
FROM unnest(%(ids)s::bigint[], %(errors)s::text[]) AS given (id, error)
WHERE request.id = given.id AND request.id = ANY(%(ids)s::bigint[])
    AND (location_id = %(location)s AND domain = %(domain)s AND publisher = %(publisher)s AND state = 'read') IS TRUE
