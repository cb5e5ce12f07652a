-- Requests as their publisher would read them now, each with the golden values that it tells.
SELECT request.id, request.publisher, content.told, jsonb_build_object(
    'operation', request.operation, 'golden_id', hub_shown_id(request.golden_id), 'key', link.key,
    'fields', coalesce(content.fields, '{{}}'), 'changed', request.changed
) || CASE request.operation WHEN 'reject' THEN jsonb_build_object('reason', link.message) ELSE '{{}}' END AS sent
FROM ({requests}) AS request
LEFT JOIN LATERAL (SELECT key, message, contribution_id FROM hub_link WHERE id = request.link_id OFFSET 0) AS link ON true
LEFT JOIN LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = request.golden_id OFFSET 0) AS golden ON true
CROSS JOIN LATERAL (SELECT {channels}::jsonb -> request.publisher AS options) AS channel
CROSS JOIN LATERAL (
    SELECT jsonb_object_agg(field, value) AS told, jsonb_object_agg(field, coalesce(known.key, value)) AS fields
    FROM unnest({fields}::text[]) AS field
    CROSS JOIN LATERAL (
        SELECT golden.values ->> field AS value, options -> 'keys' -> field AS key_holders,
               options -> 'codes' -> field AS codes
    ) AS entry
    CROSS JOIN LATERAL (
        -- A list is told only when the publisher has a key for each of its records.
        SELECT CASE WHEN key_holders IS NOT NULL THEN (
            SELECT CASE WHEN count(own.key) < count(*) THEN NULL
                WHEN field = ANY({lists}::text[]) THEN hub_cell(array_agg(own.key ORDER BY own.key)) ELSE min(own.key) END
            FROM unnest(string_to_array(value, ';')) AS target LEFT JOIN hub_key_of(target, key_holders) AS own ON true
        ) WHEN codes IS NOT NULL THEN hub_code_for(value, codes, field = ANY({lists}::text[]), (
            SELECT attributes ->> field FROM hub_contribution WHERE id = link.contribution_id
        )) END AS key
        OFFSET 0
    ) AS known
    WHERE (request.operation = 'create' OR field = ANY(request.changed)
            OR (request.operation = 'update' AND options ->> 'fields' = 'all'))
        AND (coalesce(key_holders, codes) IS NULL OR value IS NULL OR known.key IS NOT NULL)
) AS content
