-- A contribution that returns takes back its delete, also where that had ended the golden record for all.
UPDATE hub_goldenrecord SET deleted = false
WHERE deleted AND id = ANY(ARRAY(
    SELECT (SELECT golden_id FROM hub_link WHERE contribution_id = touched.id)
    FROM ({touched}) AS touched WHERE operation = 'restore'
))
