-- The references that name a moved id, with the ids that they are to have.
SELECT referrer.id, array_agg(DISTINCT kept ORDER BY kept) FILTER (WHERE kept IS NOT NULL) AS ids
FROM {table} AS referrer
CROSS JOIN unnest({ids}) AS listed (id)
LEFT JOIN ({moves}) AS move ON move.old = listed.id
CROSS JOIN LATERAL (SELECT CASE WHEN move.old IS NULL THEN listed.id ELSE move.new END AS kept) AS outcome
WHERE {among} AND {ids} IS NOT NULL
GROUP BY referrer.id
HAVING count(move.old) > 0
