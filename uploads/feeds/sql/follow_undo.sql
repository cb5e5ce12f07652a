-- Take an undone batch out of the baseline, or put it back if its undo was undone.
UPDATE uploads_deliveredrow
SET high = previous_high, low = previous_low, previous_high = high, previous_low = low
WHERE feed_id = %(feed)s AND beside = %(beside)s AND batch_id = %(undone)s;

-- A record that the batch created and the undo had to keep is still the feed's.
UPDATE uploads_deliveredrow AS delivered
SET high = 0, low = 0
WHERE feed_id = %(feed)s AND beside = %(beside)s AND batch_id = %(undone)s AND high IS NULL AND previous_high IS NOT NULL
  AND (SELECT record.created_batch_id FROM {records} AS record WHERE {is_own} AND record.key = delivered.key) = %(undone)s;

-- Where a later run changed the row too, its record now has values of both runs, so the row is loaded again.
UPDATE uploads_deliveredrow AS delivered
SET high = undone.fingerprint, low = undone.fingerprint
FROM (
    SELECT key, CASE WHEN operation <> 'delete' THEN 0 END AS fingerprint
    FROM hub_change WHERE location_id = %(location)s AND batch_id = %(undo)s AND entity = %(history)s
) AS undone
WHERE feed_id = %(feed)s AND beside = %(beside)s AND delivered.key = undone.key AND delivered.batch_id <> %(undone)s
