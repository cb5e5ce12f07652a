-- End the links of deleted contributions, and for a publisher that deletes for all, their golden records.
WITH gone AS (
    SELECT link.*, golden.deleted OR golden.undone AS on_request
    FROM ({touched}) AS touched
    CROSS JOIN LATERAL (SELECT * FROM hub_link WHERE contribution_id = touched.id OFFSET 0) AS link
    LEFT JOIN LATERAL (SELECT * FROM hub_goldenrecord WHERE id = link.golden_id OFFSET 0) AS golden ON true
    WHERE touched.operation = 'delete' AND link.state = 'live'
), ended_for_all AS (
    UPDATE hub_goldenrecord SET deleted = true
    WHERE id = ANY(ARRAY(
        SELECT golden_id FROM gone WHERE publisher = ANY(%(deleters)s::text[]) AND NOT on_request AND NOT %(is_undo)s
    ))
), -- The publisher still has the record that it made on request; only its account of it is undone.
back_to_its_ack AS (
    UPDATE hub_link SET contribution_id = NULL, "values" = '{{}}', claims = NULL, unsure = NULL, cause = NULL, message = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM gone WHERE requested AND %(is_undo)s))
), withdrawn AS (
    UPDATE hub_link SET state = 'withdrawn', candidate_ids = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM gone WHERE CASE WHEN %(is_undo)s THEN NOT requested ELSE on_request IS NOT FALSE END))
)
UPDATE hub_link SET state = 'deleted'
WHERE id = ANY(ARRAY(SELECT id FROM gone WHERE NOT %(is_undo)s AND NOT on_request))
