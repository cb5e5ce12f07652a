-- A warning for each contribution that this batch put in quarantine or changed there. Counts those of its input.
WITH doubted AS (
    SELECT *, NULL AS earlier_cause FROM hub_link
    WHERE location_id = %(location)s AND domain = %(domain)s AND id > %(first_link)s AND cause IS NOT NULL
        AND state = 'live'
    UNION ALL
    SELECT link.*, past.row ->> 'cause'
    FROM hub_superseded AS past, LATERAL (SELECT * FROM hub_link WHERE id = past.record_id OFFSET 0) AS link
    WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'link'
        AND link.domain = %(domain)s AND link.cause IS NOT NULL AND link.state = 'live'
    UNION ALL
    SELECT link.*, link.cause
    FROM hub_change AS change,
    LATERAL (SELECT * FROM hub_link WHERE contribution_id = change.record_id OFFSET 0) AS link
    WHERE change.batch_id = %(batch)s AND change.entity = %(history)s AND link.cause IS NOT NULL AND link.state = 'live'
), reported AS MATERIALIZED (
    SELECT DISTINCT ON (doubted.id) doubted.id, publisher, key, cause, earlier_cause, message, CASE
        WHEN (SELECT created_batch_id FROM hub_contribution WHERE id = contribution_id) = %(batch)s THEN 'create'
        ELSE (SELECT operation FROM hub_change
            WHERE batch_id = %(batch)s AND entity = %(history)s AND record_id = contribution_id)
    END AS operation
    FROM doubted
    WHERE cause <> 'rejected'
    ORDER BY doubted.id, cause IS NOT DISTINCT FROM earlier_cause
), warned AS (
    -- Grouped instead of joined, because the planner estimates that this transaction's new rows are a single row.
    INSERT INTO {faults} (entity, "row", line, key, publisher, level, code, message)
    SELECT %(domain)s, max("row"), max(line), key, publisher, 'warning', max(cause),
           format('''%%s'' is in quarantine. %%s', key, max(message))
    FROM (
        SELECT publisher, key, NULL::bigint AS "row", NULL::bigint AS line, cause, message FROM reported
        WHERE operation IS NOT NULL OR cause IS DISTINCT FROM earlier_cause
        UNION ALL
        SELECT publisher COLLATE "C", coalesce(new_key, key), "row", line, NULL, NULL FROM {input}
        WHERE EXISTS (TABLE reported) AND coalesce(new_key, key) COLLATE "C" IN (SELECT key FROM reported)
    ) AS both_sides
    GROUP BY publisher, key
    HAVING max(cause) IS NOT NULL
)
SELECT count(*) FILTER (WHERE operation IN ('create', 'restore')), count(*) FILTER (WHERE operation = 'update')
FROM reported
