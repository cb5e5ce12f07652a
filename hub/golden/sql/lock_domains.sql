-- Lock the rows of these domains, in the order given. A row that exists is locked although the condition leaves it as it is.
INSERT INTO hub_domainlock (location_id, domain)
SELECT %(location)s::bigint, unnest(%(domains)s::text[])
ON CONFLICT (location_id, domain) DO UPDATE SET domain = excluded.domain WHERE false
