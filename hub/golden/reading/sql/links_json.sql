-- The live ones among these links, as a list for each golden record.
SELECT golden_id, json_agg(json_build_object('publisher', publisher, 'key', key) ORDER BY publisher, key) AS links
FROM ({links}) AS link
WHERE state = 'live'
GROUP BY golden_id
