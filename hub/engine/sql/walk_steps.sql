-- Carry each record through its rows. A row that breaks a rule leaves the record as it was.
-- With `may_gather`, leave out the keys whose new record lacks a required field at some step: a later row may bring it.
CREATE TEMP TABLE {walked} ON COMMIT DROP AS
WITH RECURSIVE walk (chain, step, "row", line, publisher, sent_key, broken, instants, is_incomplete, record) AS (
    SELECT incoming.chain, 0::bigint, incoming."row", incoming.line, incoming.publisher, incoming.key,
           NULL::json[], NULL::jsonb, false, to_jsonb(stored)
    FROM {steps} AS incoming {find_stored}
    WHERE incoming.step = 1
    UNION ALL
    SELECT incoming.chain, incoming.step, incoming."row", incoming.line, incoming.publisher, incoming.key,
           judged.broken, jsonb_strip_nulls(jsonb_build_object({instants})),
           stored.id IS NULL AND EXISTS (SELECT FROM unnest(judged.broken) AS fault WHERE fault ->> 1 = 'missing_value'),
           CASE WHEN judged.broken IS NOT NULL THEN walk.record
                WHEN incoming.operation IS DISTINCT FROM 'delete' THEN to_jsonb(planned) END
    FROM walk
    CROSS JOIN LATERAL (SELECT * FROM {steps} WHERE chain = walk.chain AND step = walk.step + 1 LIMIT 1) AS incoming
    CROSS JOIN LATERAL (SELECT * FROM jsonb_populate_record(NULL::{table}, walk.record) OFFSET 0) AS stored
    {joins}
    CROSS JOIN LATERAL (SELECT coalesce(stored.id, 0) AS id, {columns}) AS planned
    CROSS JOIN LATERAL (SELECT CASE WHEN {any_broken} THEN ARRAY[{faults_of_row}]::json[] END AS broken OFFSET 0) AS judged
)
SELECT "row", line, publisher, sent_key, broken, instants
FROM (SELECT *, bool_or(is_incomplete) OVER (PARTITION BY chain) AS gathers FROM walk) AS walked
WHERE step > 0 AND NOT (gathers AND %(may_gather)s)
