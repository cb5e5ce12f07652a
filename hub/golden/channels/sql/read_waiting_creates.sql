-- The references between create requests that wait, starting from those of these golden records.
WITH RECURSIVE reached AS (
    SELECT NULL::bigint AS referrer, request.id, request.golden_id, request.publisher
    FROM ({goldens}) AS golden, LATERAL (SELECT * FROM hub_request WHERE golden_id = golden.id OFFSET 0) AS request
    WHERE request.state = 'waiting' AND request.operation = 'create'
    UNION
    SELECT reached.id, request.id, request.golden_id, request.publisher
    FROM reached,
    LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = reached.golden_id OFFSET 0) AS golden,
    unnest(%(parents)s::text[]) AS field,
    unnest(string_to_array(golden.values ->> field, ';')) AS parent,
    LATERAL (SELECT * FROM hub_request WHERE golden_id = parent::bigint OFFSET 0) AS request
    WHERE request.state = 'waiting' AND request.operation = 'create' AND request.publisher = reached.publisher
)
SELECT referrer, id FROM reached WHERE referrer IS NOT NULL
