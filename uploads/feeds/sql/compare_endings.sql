-- How many of the previous file's last keys are gone, how many of this file's last keys are new, and whether its very
-- last key differs. A row that the previous run rejected may be in no baseline, so it is skipped when the missing rows
-- are counted from the end.
WITH removed AS (
    SELECT left(encode(sha256(convert_to(key, 'UTF8')), 'hex'), 12) AS digest FROM {differences} WHERE status = 'removed'
), rejected AS (
    SELECT left(encode(sha256(convert_to(key, 'UTF8')), 'hex'), 12) AS digest
    FROM hub_message
    WHERE batch_id = %(previous)s AND level = 'error' AND key IS NOT NULL AND EXISTS (TABLE removed)
), earlier AS (
    SELECT position, digest IN (TABLE removed) AS is_gone, digest IN (TABLE rejected) AS was_rejected
    FROM unnest(%(earlier)s::text[]) WITH ORDINALITY AS ending (digest, position)
), later AS (
    SELECT position, status
    FROM unnest(%(later)s::text[]) WITH ORDINALITY AS ending (key, position)
    LEFT JOIN {differences} AS differing ON differing.key = ending.key COLLATE "C"
)
SELECT (SELECT count(*) FROM earlier
        WHERE is_gone AND position > ALL (SELECT position FROM earlier WHERE NOT is_gone AND NOT was_rejected)),
       (SELECT count(*) FROM later WHERE position > ALL (SELECT position FROM later WHERE status IS DISTINCT FROM 'new')),
       coalesce((SELECT status IS NOT NULL FROM later ORDER BY position DESC LIMIT 1), false)
