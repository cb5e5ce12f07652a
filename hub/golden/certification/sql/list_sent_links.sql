-- The links of the first rows of the input.
SELECT link.id
FROM (SELECT "row", publisher, coalesce(new_key, key) AS key FROM {input} LIMIT %(first)s) AS incoming, LATERAL (
    SELECT id FROM hub_link
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = incoming.key AND publisher = incoming.publisher
        AND (state = 'live') IS TRUE
    OFFSET 0
) AS link
GROUP BY link.id
ORDER BY min("row")
