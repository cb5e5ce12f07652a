-- Mark the removed rows whose key now names another record than the one delivered, or that another feed delivers.
-- It is another record if it was created, renamed to that key or restored by someone after the row was last applied.
UPDATE {differences} AS removed
SET status = 'disowned'
WHERE status = 'removed' AND (
    (
        SELECT record.created_batch_id > delivered.batch_id OR (
            SELECT change.key <> removed.key OR (change.operation = 'restore' AND change.batch_id > delivered.batch_id)
            FROM hub_change AS change
            WHERE change.record_id = record.id AND change.entity = %(history)s AND change.batch_id >= delivered.batch_id
              AND (change.operation <> 'update' OR change.before ? 'key')
            ORDER BY change.batch_id LIMIT 1
        )
        FROM {records} AS record, LATERAL (
            SELECT batch_id FROM uploads_deliveredrow
            WHERE feed_id = %(feed)s AND beside = %(beside)s AND key = removed.key OFFSET 0
        ) AS delivered
        WHERE {is_own} AND record.key = removed.key
    )
    OR (
        SELECT count(high) FROM uploads_deliveredrow
        WHERE feed_id = ANY (%(others)s::bigint[]) AND beside = '' AND key = removed.key
    ) > 0
)
