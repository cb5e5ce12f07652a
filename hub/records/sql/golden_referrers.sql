-- The living golden records of a domain, each with a key of its own and the key of a plain record that it refers to.
SELECT (SELECT min(key) FROM hub_link WHERE golden_id = golden.id) AS key, target_key
FROM (
    SELECT id, {keys} AS target_key FROM hub_goldenrecord
    WHERE location_id = {location} AND domain = {domain} AND NOT ended
) AS golden
