-- The lists that name a record which is to be deleted, without it.
SELECT referrer.id, array_agg(listed.id ORDER BY listed.id) FILTER (WHERE gone.id IS NULL) AS {column}
FROM {table} AS referrer
CROSS JOIN unnest(referrer.{column}) AS listed (id)
LEFT JOIN (SELECT id FROM {plan} WHERE operation = 'delete') AS gone ON gone.id = listed.id
WHERE {owned} AND referrer.{column} IS NOT NULL
GROUP BY referrer.id
HAVING count(gone.id) > 0
