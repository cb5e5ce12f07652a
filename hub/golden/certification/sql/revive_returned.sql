-- A restored contribution brings its golden record back, if its delete had ended that for all publishers.
UPDATE hub_goldenrecord SET deleted = false
WHERE deleted AND id = ANY(ARRAY(
    SELECT (SELECT golden_id FROM hub_link WHERE contribution_id = touched.id)
    FROM ({touched}) AS touched WHERE operation = 'restore'
))
