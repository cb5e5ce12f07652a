-- For each of these contributions, those that a steward split it from, and their golden records.
WITH split AS ({apart}),
both_ways AS (SELECT id, other_id FROM split UNION SELECT other_id, id FROM split)
SELECT both_ways.id, other.id, other.golden_id
FROM both_ways
JOIN ({contributions}) AS other ON other.id = both_ways.other_id
WHERE both_ways.id = ANY({ids})
