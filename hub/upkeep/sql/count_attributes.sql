-- How many of each publisher's rows have each attribute.
SELECT publisher, name, count(*)
FROM (SELECT publisher, jsonb_object_keys(attributes) AS name FROM ({rows}) AS record) AS held
GROUP BY publisher, name
