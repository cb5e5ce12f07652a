-- The contributions that living golden records are built from, with their cleaned values.
SELECT publisher, golden_id, "values" AS attributes
FROM hub_link AS record
WHERE {owned} AND state = 'live' AND golden_id IN (SELECT id FROM hub_goldenrecord AS record WHERE {owned} AND NOT ended)
