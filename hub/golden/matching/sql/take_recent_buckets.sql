-- Take out the recent half of these buckets, to be written again with new entries.
DELETE FROM hub_matchbucket
WHERE location_id = %(location)s AND index_id = %(index)s AND recent AND number = ANY(%(numbers)s::integer[])
RETURNING number, entries
