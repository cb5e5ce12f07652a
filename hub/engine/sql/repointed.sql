-- The records that refer to an id which is being replaced or removed, each with its new list of ids.
-- OFFSET 0 lists all the ids first. Otherwise the planner may scan the moves again for each referrer.
SELECT listed.referrer_id AS id, array_agg(DISTINCT kept ORDER BY kept) FILTER (WHERE kept IS NOT NULL) AS ids
FROM (
    SELECT referrer.id AS referrer_id, unnest({ids}) AS id FROM {table} AS referrer WHERE {among} OFFSET 0
) AS listed
LEFT JOIN ({moves}) AS move ON move.old = listed.id
CROSS JOIN LATERAL (SELECT CASE WHEN move.old IS NULL THEN listed.id ELSE move.new END AS kept) AS outcome
GROUP BY listed.referrer_id
HAVING count(move.old) > 0
