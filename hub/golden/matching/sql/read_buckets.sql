-- Both halves of these buckets. OFFSET 0 makes each a look-up, also before the table has statistics.
SELECT bucket.number, bucket.entries
FROM unnest(%(numbers)s::integer[]) AS wanted (number), (VALUES (false), (true)) AS half (recent), LATERAL (
    SELECT number, entries
    FROM hub_matchbucket
    WHERE location_id = %(location)s AND index_id = %(index)s AND recent = half.recent AND number = wanted.number
    OFFSET 0
) AS bucket
