-- The keys that cut the differences into runs of equal length.
SELECT key
FROM (SELECT key, row_number() OVER (ORDER BY key) AS position FROM {differences}) AS ranked
WHERE mod(position, %(length)s) = 0
ORDER BY key
