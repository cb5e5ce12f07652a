-- The next keys that a feed delivers, a line each, and their fingerprints end to end. No key holds a line break.
SELECT convert_to(string_agg(key, E'\n'), 'UTF8'), string_agg(int8send(high) || int8send(low), '')
FROM (
    SELECT key, high, low FROM uploads_deliveredrow
    WHERE feed_id = %(feed)s AND beside = %(beside)s AND key > %(after)s AND high IS NOT NULL
    ORDER BY key LIMIT %(limit)s
) AS block
HAVING count(*) > 0
