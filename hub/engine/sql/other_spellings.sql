-- The stored keys that resemble the created ones, found through the index.
-- A spelling grows a letter at a time, in either case, for as long as some stored key starts with it.
SELECT stored.key, spelling.sender, spelling.loose, 'key'
FROM (
    WITH RECURSIVE grown AS (
        SELECT sender, loose, '' COLLATE "C" AS key FROM created
        UNION ALL
        SELECT spelling.* FROM grown, LATERAL (
            SELECT DISTINCT sender, loose, key || letter AS key
            FROM substr(loose COLLATE "default", length(key) + 1, 1) AS next, unnest(ARRAY[next, upper(next)]) AS letter
            WHERE next <> ''
        ) AS spelling
        WHERE starts_with((
            SELECT stored.key FROM {table} AS stored
            WHERE {owned} AND {same_sender} AND stored.key >= spelling.key ORDER BY stored.key LIMIT 1
        ), spelling.key)
    )
    SELECT * FROM grown WHERE length(key) = length(loose)
    UNION ALL
    SELECT sender, loose, repeat('0', zeros) || loose || decimals
    FROM created, generate_series(0, 20) AS zeros, unnest(ARRAY['', '.0']) AS decimals WHERE loose ~ '^[0-9]+$'
) AS spelling, LATERAL (
    SELECT key FROM {table} AS stored
    WHERE {owned} AND {same_sender} AND stored.key = spelling.key AND created_batch_id <> %(batch)s LIMIT 1
) AS stored
