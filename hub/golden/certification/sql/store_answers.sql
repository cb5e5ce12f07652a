-- Store answers in place of earlier ones about the same pairs.
UPDATE hub_answer SET withdrawn_by = %(batch)s
WHERE location_id = %(location)s AND domain = %(domain)s AND withdrawn_by IS NULL AND one_id = ANY(%(ones)s::bigint[])
    AND (one_id, other_id) IN (SELECT * FROM unnest(%(ones)s::bigint[], %(others)s::bigint[]));

INSERT INTO hub_answer (location_id, domain, one_id, other_id, same, batch)
SELECT %(location)s, %(domain)s, one, other, same, %(batch)s
FROM unnest(%(ones)s::bigint[], %(others)s::bigint[], %(same)s::boolean[]) AS said (one, other, same)
