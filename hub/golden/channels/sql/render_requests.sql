-- Requests as their publisher would read them now: the golden values that each tells, and in `sent` the rest of it.
SELECT request.id, request.publisher, request.operation, request.changed, nullif(content.told, '{{}}') AS told, CASE
    WHEN translated.own_values IS NOT NULL
        THEN jsonb_build_object('golden_id', {shown_id}, 'key', link.key, 'fields', translated.own_values)
    WHEN request.operation = 'reject'
        THEN jsonb_build_object('golden_id', {shown_id}, 'key', link.key, 'reason', link.message)
    ELSE jsonb_build_object('golden_id', {shown_id}, 'key', link.key)
END AS sent
FROM ({requests}) AS request
LEFT JOIN LATERAL (SELECT key, message, contribution_id FROM hub_link WHERE id = request.link_id OFFSET 0) AS link ON true
LEFT JOIN LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = request.golden_id OFFSET 0) AS golden ON true
CROSS JOIN LATERAL (
    SELECT options, request.operation = 'create' OR (request.operation = 'update' AND options ->> 'fields' = 'all') AS is_whole
    FROM (SELECT {channels}::jsonb -> request.publisher AS options) AS own
) AS channel
CROSS JOIN LATERAL (
    -- The first case is a shortcut: it gives the same as the second, without looping over the fields.
    SELECT CASE WHEN is_whole AND golden.values - {fields}::text[] = '{{}}' THEN {empty_fields}::jsonb || golden.values ELSE (
        SELECT coalesce(jsonb_object_agg(field, golden.values ->> field), '{{}}') FROM unnest({fields}::text[]) AS field
        WHERE is_whole OR field = ANY(request.changed)
    ) END AS "values"
    OFFSET 0
) AS wanted
CROSS JOIN LATERAL (
    -- References and codes are told in the publisher's own keys and codes, and are left out if it has none.
    SELECT jsonb_object_agg(field, known.key) FILTER (WHERE known.key IS NOT NULL) AS own_values,
           array_agg(field) FILTER (WHERE known.key IS NULL AND value IS NOT NULL) AS left_out
    FROM unnest({translated}::text[]) AS field
    CROSS JOIN LATERAL (
        SELECT wanted.values ->> field AS value, options -> 'keys' -> field AS key_holders,
               options -> 'codes' -> field AS codes
    ) AS entry
    CROSS JOIN LATERAL (
        -- A list is told only when the publisher has a key for each of its records.
        SELECT CASE WHEN key_holders IS NOT NULL THEN (
            SELECT CASE WHEN count(own.key) < count(*) THEN NULL
                WHEN field = ANY({lists}::text[]) THEN hub_cell(array_agg(own.key ORDER BY own.key)) ELSE min(own.key) END
            FROM unnest(string_to_array(value, ';')) AS target LEFT JOIN hub_key_of(target, key_holders) AS own ON true
        ) ELSE hub_code_for(value, codes, field = ANY({lists}::text[]), (
            SELECT attributes ->> field FROM hub_contribution WHERE id = link.contribution_id
        )) END AS key
        OFFSET 0
    ) AS known
    WHERE {translated}::text[] <> '{{}}' AND wanted.values ? field AND coalesce(key_holders, codes) IS NOT NULL
) AS translated
CROSS JOIN LATERAL (SELECT coalesce(wanted.values - translated.left_out, wanted.values) AS told OFFSET 0) AS content
