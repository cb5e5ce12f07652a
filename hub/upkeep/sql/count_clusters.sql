-- How many golden records there are of each set of publishers and number of contributions.
SELECT publishers, size, count(*)
FROM (
    SELECT array_agg(DISTINCT publisher ORDER BY publisher) AS publishers, count(*) AS size
    FROM ({linked}) AS link GROUP BY golden_id
) AS cluster
GROUP BY publishers, size
ORDER BY publishers
