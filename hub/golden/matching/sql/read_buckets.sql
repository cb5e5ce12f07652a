-- Both halves of these buckets.
SELECT number, entries
FROM hub_matchbucket
WHERE location_id = %(location)s AND index_id = %(index)s
  AND recent = ANY(ARRAY[false, true]) AND number = ANY(%(numbers)s::integer[])
