-- Mark the rows to be loaded again whose record only the feed has changed.
UPDATE uploads_deliveredrow
SET high = 0, low = 0
WHERE feed_id = %(feed)s AND beside = %(beside)s AND high IS NOT NULL AND NOT EXISTS (
    SELECT FROM hub_change AS change
    WHERE change.location_id = %(location)s AND change.entity = %(entity)s AND change.operation = 'update'
        AND change.key = uploads_deliveredrow.key AND batch_id <> ALL (%(own)s::bigint[] || %(conversions)s::bigint[])
)
