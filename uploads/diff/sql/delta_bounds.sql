-- The keys that cut the differences into runs of about this length. A sample spares sorting them all.
SELECT key
FROM (
    SELECT key, row_number() OVER (ORDER BY key) AS position FROM {differences} WHERE random() * %(length)s < %(sampled)s
) AS ranked
WHERE mod(position, %(sampled)s) = 0
ORDER BY key
