-- Mark the removed rows whose key now names a record that someone else made, or that another feed delivers.
UPDATE {differences} AS removed
SET status = 'disowned'
WHERE status = 'removed' AND (
    (SELECT record.created_batch_id FROM {records} AS record WHERE {is_own} AND record.key = removed.key)
        > (SELECT batch_id FROM uploads_deliveredrow WHERE feed_id = %(feed)s AND key = removed.key)
    OR (SELECT count(high) FROM uploads_deliveredrow WHERE feed_id = ANY (%(others)s::bigint[]) AND key = removed.key) > 0
)
