-- Each row that a batch changed: before it, after it, and now.
SELECT past.record_id AS id, before, after, present
FROM hub_superseded AS past
CROSS JOIN LATERAL (SELECT present FROM {table} AS present WHERE id = past.record_id OFFSET 0) AS stored
LEFT JOIN LATERAL (
    SELECT "row" FROM hub_superseded WHERE record_id = past.record_id AND kind = past.kind AND until > past.until
    ORDER BY until LIMIT 1
) AS next ON true
CROSS JOIN LATERAL (
    SELECT jsonb_populate_record(present, past.row) AS before,
           jsonb_populate_record(present, coalesce(next.row, '{{}}')) AS after
    OFFSET 0
) AS pair
WHERE past.location_id = {location} AND past.until = {batch} AND past.kind = {kind}
