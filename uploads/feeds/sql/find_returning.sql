-- The new keys that the feed had before, each with the record that it deleted, if that has not come back since.
CREATE TEMP TABLE {returning} ON COMMIT DROP AS
SELECT arrived.key, deleted.record_id AS id, deleted.batch_id AS deleted_in, deleted.before AS stored,
       deleted.before AS kept
FROM (
    SELECT key FROM {differences}
    WHERE status = 'new' AND cardinality(%(own)s::bigint[]) > 0 AND (
        SELECT true FROM uploads_deliveredrow WHERE feed_id = %(feed)s AND beside = %(beside)s AND key = {differences}.key
    )
    OFFSET 0
) AS arrived
CROSS JOIN LATERAL (
    SELECT * FROM hub_change
    WHERE key = arrived.key AND operation = 'delete' AND location_id = %(location)s AND entity = %(history)s
      AND coalesce(publisher = %(sender)s, true)
    ORDER BY batch_id DESC LIMIT 1
) AS deleted
WHERE deleted.batch_id = ANY (%(own)s::bigint[]) AND {may_return}
  AND deleted.batch_id = (SELECT max(batch_id) FROM hub_change WHERE record_id = deleted.record_id AND entity = %(history)s)
