-- Store the fingerprints of the applied rows. A rejected row keeps its old one, so it is in the next delta again.
WITH rejected AS MATERIALIZED (
    SELECT DISTINCT key FROM {faults} WHERE level = 'error' AND entity = %(entity)s AND key IS NOT NULL
), taken AS (
    SELECT key, CASE WHEN new_row IS NOT NULL THEN high END AS high, CASE WHEN new_row IS NOT NULL THEN low END AS low
    FROM {differences} AS differing
    WHERE NOT EXISTS (SELECT FROM rejected WHERE rejected.key = differing.key)
)
-- The next run reads them in the order of their keys, which is far quicker if they are stored so.
INSERT INTO uploads_deliveredrow AS delivered (location_id, feed_id, beside, batch_id, key, high, low)
SELECT %(location)s, %(feed)s, %(beside)s, %(batch)s, key, high, low FROM taken
ORDER BY key
{on_conflict};

-- A row that did not differ, but was loaded again and rejected, must be in the next delta too.
UPDATE uploads_deliveredrow
SET high = 0, low = 0
WHERE feed_id = %(feed)s AND beside = %(beside)s AND high IS NOT NULL AND key = ANY (ARRAY(
    SELECT key FROM {faults} WHERE level = 'error' AND entity = %(entity)s EXCEPT SELECT key FROM {differences}
))
