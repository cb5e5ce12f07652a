-- The links of records that a publisher made for create requests. The statement around this one lists them in `made`.
INSERT INTO hub_link (id, location_id, domain, publisher, key, first_batch, golden_id, requested, reason)
SELECT link_id, %(location)s, %(domain)s, publisher, key, %(first_batch)s, golden_id, true,
       jsonb_build_object('request', id)
FROM made
