-- Take out the buckets that may list one of these contributions, to be written again without them.
DELETE FROM hub_matchbucket
WHERE location_id = %(location)s AND index_id = %(index)s
  AND EXISTS (SELECT FROM unnest(%(patterns)s::bytea[]) AS pattern WHERE position(pattern IN entries) > 0)
RETURNING recent, number, entries
