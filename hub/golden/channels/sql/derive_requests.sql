-- Make the unread requests of these golden records the difference between each and what its publishers hold.
-- Gives, per publisher, how many were withdrawn with nothing in their place.
WITH goldens AS MATERIALIZED (
    SELECT golden.*, golden.deleted OR golden.undone AS is_unwanted
    FROM ({goldens}) AS due, LATERAL (SELECT * FROM hub_goldenrecord WHERE id = due.id OFFSET 0) AS golden
), wanted AS (
    -- An update goes out with the fields that it can give, and waits only if there are none.
    SELECT golden.id AS golden_id, channel.publisher, need.link_id, need.operation,
           CASE WHEN keyless.fields IS NULL OR need.changed <@ keyless.fields THEN need.changed
               ELSE nullif(ARRAY(SELECT field FROM unnest(need.changed) AS field WHERE field <> ALL(keyless.fields)), '{{}}')
           END AS changed,
           CASE WHEN coalesce(need.changed <@ keyless.fields, need.operation = 'create' AND keyless.may_get_key)
               THEN 'waiting' ELSE 'unread' END AS state
    FROM goldens AS golden
    CROSS JOIN jsonb_to_recordset(%(channels)s) AS channel (publisher text, operations jsonb, keys jsonb, codes jsonb)
    CROSS JOIN LATERAL (
        WITH own AS (
            SELECT id, "values", state, state = 'live' AND EXISTS (
                SELECT FROM hub_request
                WHERE link_id = link.id AND operation = 'delete' AND state IN ('read', 'parked', 'acked') OFFSET 0
            ) AS told_to_delete
            FROM hub_link AS link
            WHERE golden_id = golden.id AND (publisher = channel.publisher AND state <> 'withdrawn') IS TRUE
        )
        SELECT own.id AS link_id, CASE WHEN golden.is_unwanted THEN 'delete' ELSE 'update' END AS operation, changed
        FROM own, hub_held(own.id, own.values), LATERAL (
            SELECT array_agg(field) AS changed FROM unnest(%(fields)s::text[]) AS field
            WHERE NOT golden.ended AND held <> golden.values AND held ->> field IS DISTINCT FROM golden.values ->> field
                -- A value for which the publisher has no code cannot be told.
                AND CASE WHEN channel.codes ? field AND golden.values ? field THEN hub_code_for(
                    golden.values ->> field, channel.codes -> field, field = ANY(%(lists)s::text[]), NULL
                ) IS NOT NULL ELSE true END
        ) AS difference
        WHERE state = 'live' AND NOT told_to_delete AND (golden.is_unwanted OR changed IS NOT NULL)
        UNION ALL
        SELECT NULL, 'create', NULL
        WHERE CASE WHEN golden.ended OR EXISTS (SELECT FROM own WHERE NOT told_to_delete) THEN false ELSE
            NOT EXISTS (
                SELECT FROM hub_request
                WHERE golden_id = ANY(golden.id || ARRAY(SELECT id FROM hub_goldenrecord WHERE merged_into = golden.id))
                    AND (publisher = channel.publisher AND link_id IS NULL AND told IS NOT NULL) IS TRUE
            )
            -- No create either while one of the publisher's records is in quarantine with this as a candidate.
            AND NOT EXISTS (
                SELECT FROM hub_link
                WHERE candidate_ids @> ARRAY[golden.id] AND (publisher = channel.publisher) IS TRUE OFFSET 0
            )
        END
    ) AS need
    CROSS JOIN LATERAL (
        -- The references for which the publisher has no key. It will get none for a record that it deleted.
        SELECT array_agg(DISTINCT reference.key) AS fields, bool_or(NOT EXISTS (
            SELECT FROM hub_link
            WHERE golden_id = target::bigint
                AND (state = 'deleted' AND publisher = channel.publisher) IS TRUE
            OFFSET 0
        )) AS may_get_key
        FROM jsonb_each(channel.keys) AS reference,
        LATERAL (SELECT unnest(string_to_array(golden.values ->> reference.key, ';')) AS target) AS targets
        WHERE golden.values ? reference.key AND (need.operation = 'create' OR reference.key = ANY(need.changed))
            AND NOT EXISTS (SELECT FROM hub_key_of(target, reference.value))
    ) AS keyless
    WHERE channel.operations ? need.operation
), unread AS (
    SELECT request.*, (
        SELECT true FROM hub_superseded WHERE record_id = golden.id AND kind = 'golden' AND until = %(batch)s
    ) AS is_outdated
    FROM goldens AS golden, LATERAL (SELECT * FROM hub_request WHERE golden_id = golden.id OFFSET 0) AS request
    WHERE request.state IN ('waiting', 'unread')
), compared AS MATERIALIZED (
    SELECT golden_id, publisher, link_id, operation, changed, state, max(id) AS id, bool_or(id IS NULL) AS is_wanted,
           bool_or(is_outdated) AS is_outdated
    FROM (
        SELECT golden_id, publisher, link_id, operation, changed, state, id, is_outdated FROM unread
        UNION ALL
        SELECT golden_id, publisher COLLATE "C", link_id, operation, changed, state, NULL, NULL FROM wanted
    ) AS both_sides
    GROUP BY golden_id, publisher, link_id, operation, changed, state
), removed AS (
    DELETE FROM hub_request WHERE id = ANY(ARRAY(SELECT id FROM compared WHERE is_outdated OR NOT is_wanted))
), added AS (
    INSERT INTO hub_request (location_id, domain, publisher, golden_id, link_id, operation, changed, state)
    SELECT %(location)s, %(domain)s, publisher, golden_id, link_id, operation, changed, state
    FROM compared
    WHERE is_wanted AND (id IS NULL OR is_outdated)
    ORDER BY golden_id, publisher, link_id
)
SELECT publisher, count(*)
FROM (SELECT publisher FROM compared GROUP BY golden_id, publisher HAVING NOT bool_or(is_wanted)) AS gone
GROUP BY publisher
