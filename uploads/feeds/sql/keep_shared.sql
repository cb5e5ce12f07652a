-- Mark the removed rows whose record someone else created, changed or refers to, or that another feed's rows hold.
WITH named AS MATERIALIZED (
    SELECT removed.key, record.id, record.created_batch_id
    FROM {differences} AS removed, LATERAL (
        SELECT * FROM {records} AS record WHERE {is_own} AND record.key = removed.key OFFSET 0
    ) AS record
    WHERE removed.status = 'removed'
), shared AS (
    SELECT key FROM named WHERE id IN ({referred})
    UNION ALL
    SELECT key FROM named
    WHERE created_batch_id <> ALL (%(own)s::bigint[])
       OR (SELECT bool_or(batch_id <> ALL (%(own)s::bigint[] || %(conversions)s::bigint[]))
           FROM hub_change WHERE record_id = named.id AND entity = %(history)s)
       OR (SELECT count(high) FROM uploads_deliveredrow
           WHERE feed_id = ANY (%(others)s::bigint[]) AND beside = %(beside)s AND key = named.key) > 0
)
UPDATE {differences} SET status = 'disowned' WHERE key IN (TABLE shared)
