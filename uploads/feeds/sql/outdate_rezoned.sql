-- Have the rows loaded again whose site has been given another time zone since a batch.
WITH rezoned AS MATERIALIZED (
    SELECT record_id FROM hub_change
    WHERE batch_id = ANY (ARRAY(
        SELECT id FROM hub_batch WHERE location_id = %(location)s AND id > %(since)s AND field_changes -> 'site' ? 'time_zone'
    )) AND entity = 'site' AND after ? 'time_zone'
)
UPDATE uploads_deliveredrow
SET high = 0, low = 0
WHERE EXISTS (TABLE rezoned) AND feed_id = %(feed)s AND beside = %(beside)s AND high IS NOT NULL
  AND key IN (SELECT record.key FROM {records} AS record WHERE {is_own} AND {site} IN (TABLE rezoned))
