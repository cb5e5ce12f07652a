-- An export may come back after another publisher has changed one of its values. Drop the cells that only repeat such
-- an outdated value, and warn of each. Over a value that `hub` itself gave, the last writer wins as in a plain entity.
WITH stale AS (
    SELECT DISTINCT own."row", own.line, own.key, cell.field, cell.value, present.cells ->> cell.field AS present
    FROM mastering_own AS own
    CROSS JOIN LATERAL (
        SELECT past.row -> 'values' AS "values", until,
               coalesce(lag(until) OVER (ORDER BY until), (past.row -> 'first_batch')::bigint) AS since
        FROM hub_superseded AS past WHERE record_id = own.golden_id AND kind = 'golden'
    ) AS version
    JOIN {input} AS incoming ON incoming."row" = own."row"
    CROSS JOIN LATERAL (SELECT {cells_then} AS cells OFFSET 0) AS exported
    CROSS JOIN LATERAL (SELECT {cells} AS cells OFFSET 0) AS present
    CROSS JOIN jsonb_each_text(incoming.attributes) AS cell (field, value)
    WHERE int8range(since, greatest(since, until)) @> ANY (%(exported)s::bigint[])
        AND own.operation IS DISTINCT FROM 'delete'
        AND cell.value IS NOT DISTINCT FROM exported.cells ->> cell.field
        AND cell.value IS DISTINCT FROM present.cells ->> cell.field
        -- What `hub` has said already is no change, and so sets nothing back.
        AND cell.value IS DISTINCT FROM own.said ->> cell.field
        AND (present.cells ->> cell.field = own.said ->> cell.field) IS NOT TRUE
), warned AS (
    INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
    SELECT %(domain)s, "row", line, key, 'hub', 'warning', field, left(value, 200), 'earlier_value', format(
        'An earlier export had this value, and it is now ''%%s'', so the %%s stays as it is. '
        'To set it back, edit the %%s in its form.', left(present, 200), field, %(domain)s
    )
    FROM stale
)
UPDATE {input} AS incoming SET attributes = incoming.attributes - dropped.fields
FROM (SELECT "row", array_agg(field) AS fields FROM stale GROUP BY "row") AS dropped
WHERE dropped."row" = incoming."row"
