-- The golden records of a domain that this batch made or changed.
SELECT id FROM hub_goldenrecord
WHERE id > {first_golden} AND (location_id = {location} AND domain = {domain}) IS TRUE
UNION ALL
SELECT record_id FROM hub_superseded AS past
WHERE location_id = {location} AND until = {batch} AND kind = 'golden'
    AND (SELECT domain FROM hub_goldenrecord WHERE id = past.record_id) = {domain}
