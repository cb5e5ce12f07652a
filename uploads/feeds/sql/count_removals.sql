-- The keys that the file lacks, and the damaged rows whose key, being unknown, may have slipped from its column.
SELECT count(*) FILTER (WHERE status = 'removed'), count(*) FILTER (WHERE status = 'new' AND high = %(broken)s)
FROM {differences}
