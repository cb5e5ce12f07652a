-- Start a baseline from an earlier file: its rows count as applied, except those that were rejected.
INSERT INTO uploads_deliveredrow (location_id, feed_id, beside, batch_id, key, high, low)
SELECT %(location)s, %(feed)s, %(beside)s, %(previous)s, key, high, low
FROM {differences} AS listed
WHERE EXISTS (SELECT FROM {records} AS record WHERE {is_own} AND record.key = listed.key)
  AND NOT EXISTS (
      SELECT FROM hub_message
      WHERE batch_id = %(previous)s AND level = 'error' AND entity = %(entity)s AND key COLLATE "C" = listed.key
  )
