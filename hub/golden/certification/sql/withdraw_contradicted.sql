-- Withdraw the answers about the golden records of these links that no longer agree with where the links are.
WITH regrouped AS (SELECT golden_id FROM hub_link WHERE id = ANY(%(links)s::bigint[]))
UPDATE hub_answer SET withdrawn_by = %(batch)s
WHERE id = ANY(ARRAY(
    SELECT id FROM ({answers}) AS answer
    WHERE same <> (one_golden = other_golden) AND one_golden IN (TABLE regrouped) AND other_golden IN (TABLE regrouped)
))
