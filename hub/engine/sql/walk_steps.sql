-- Carry each record through its rows. A row that breaks a rule leaves the record as it was.
CREATE TEMP TABLE {walked} ON COMMIT DROP AS
WITH RECURSIVE walk (chain, step, "row", line, publisher, sent_key, broken, instants, record) AS (
    SELECT incoming.chain, 0::bigint, incoming."row", incoming.line, incoming.publisher, incoming.key,
           NULL::json[], NULL::jsonb, to_jsonb(stored)
    FROM {steps} AS incoming {find_stored}
    WHERE incoming.step = 1
    UNION ALL
    SELECT incoming.chain, incoming.step, incoming."row", incoming.line, incoming.publisher, incoming.key,
           judged.broken, jsonb_strip_nulls(jsonb_build_object({instants})),
           CASE WHEN judged.broken IS NOT NULL THEN walk.record
                WHEN incoming.operation IS DISTINCT FROM 'delete' THEN to_jsonb(planned) END
    FROM walk
    CROSS JOIN LATERAL (SELECT * FROM {steps} WHERE chain = walk.chain AND step = walk.step + 1 LIMIT 1) AS incoming
    CROSS JOIN LATERAL (SELECT * FROM jsonb_populate_record(NULL::{table}, walk.record) OFFSET 0) AS stored
    {joins}
    CROSS JOIN LATERAL (SELECT coalesce(stored.id, 0) AS id, {columns}) AS planned
    CROSS JOIN LATERAL (SELECT CASE WHEN {any_broken} THEN ARRAY[{faults_of_row}]::json[] END AS broken OFFSET 0) AS judged
)
SELECT "row", line, publisher, sent_key, broken, instants FROM walk WHERE step > 0
