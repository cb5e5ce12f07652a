-- End the links of deleted contributions.
-- Gives the number of deleted records that had a link and no contribution.
WITH unpublished AS MATERIALIZED (
    -- A record that only an ack has named has no contribution, so the engine reported that there was nothing to delete.
    SELECT fault.ctid AS fault, link.id
    FROM {faults} AS fault, LATERAL (
        SELECT id FROM hub_link
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = fault.key AND publisher = fault.publisher
            AND (state = 'live' AND contribution_id IS NULL) IS TRUE
        OFFSET 0
    ) AS link
    WHERE fault.entity = %(domain)s AND fault.code = 'nothing_to_delete'
), answered AS (
    DELETE FROM {faults} WHERE ctid = ANY(ARRAY(SELECT fault FROM unpublished))
), gone AS (
    SELECT link.*, golden.deleted OR golden.undone AS on_request
    FROM (
        SELECT (SELECT id FROM hub_link WHERE contribution_id = touched.id) AS id
        FROM ({touched}) AS touched WHERE operation = 'delete'
        UNION ALL
        SELECT id FROM unpublished
    ) AS named
    CROSS JOIN LATERAL (SELECT * FROM hub_link WHERE id = named.id OFFSET 0) AS link
    LEFT JOIN LATERAL (SELECT * FROM hub_goldenrecord WHERE id = link.golden_id OFFSET 0) AS golden ON true
    WHERE link.state = 'live'
), departed AS (
    INSERT INTO certify_departed
    SELECT domain, id, publisher, key, golden_id, "values" || coalesce(unsure, '{{}}')
    FROM gone WHERE NOT %(is_undo)s AND NOT on_request
), -- An undo takes back only what the publisher said. It still has the record that it made on request.
back_to_its_ack AS (
    UPDATE hub_link SET contribution_id = NULL, "values" = '{{}}', claims = NULL, unsure = NULL, cause = NULL,
        message = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM gone WHERE requested AND %(is_undo)s))
), withdrawn AS (
    UPDATE hub_link SET state = 'withdrawn', candidate_ids = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM gone
        WHERE CASE WHEN %(is_undo)s THEN NOT requested ELSE on_request IS NOT FALSE END))
), deleted AS (
    UPDATE hub_link SET state = 'deleted'
    WHERE id = ANY(ARRAY(SELECT id FROM gone WHERE NOT %(is_undo)s AND NOT on_request))
)
SELECT count(*) FROM unpublished
