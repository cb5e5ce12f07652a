-- One domain's part of the view `history`. Each earlier version of a golden record is compared with the next.
SELECT first_batch, {name}::text, id::text, 'create', NULL::text, NULL::text, NULL::text FROM hub_goldenrecord
WHERE location_id = {location} AND domain = {name}
UNION ALL
SELECT until, {name}, record_id::text, change.*
FROM (
    SELECT past.record_id, past.until, past.row AS earlier,
           coalesce(lead(past.row) OVER (PARTITION BY past.record_id ORDER BY past.until), to_jsonb(golden)) AS later
    FROM hub_superseded AS past
    JOIN hub_goldenrecord AS golden ON golden.id = past.record_id
    WHERE past.location_id = {location} AND past.kind = 'golden' AND golden.domain = {name}
) AS version,
LATERAL (
    SELECT {before} AS old, {after} AS new, (earlier -> 'ended')::boolean AS had_ended,
           (later -> 'ended')::boolean AS has_ended
    OFFSET 0
) AS sides,
LATERAL (
    SELECT CASE WHEN had_ended THEN 'restore' WHEN later ->> 'merged_into' IS NULL THEN 'delete' ELSE 'merge' END,
           NULL::text, NULL::text, later ->> 'merged_into'
    WHERE had_ended <> has_ended
    UNION ALL
    SELECT 'update', field, old ->> field, new ->> field FROM jsonb_object_keys(old || new) AS field
    WHERE NOT (had_ended OR has_ended) AND old -> field IS DISTINCT FROM new -> field
) AS change
