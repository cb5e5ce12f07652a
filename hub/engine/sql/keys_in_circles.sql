-- The keys of stored and planned records.
SELECT id, key FROM {table} WHERE id = ANY (%(ids)s::bigint[])
UNION ALL
SELECT id, key FROM ({changed}) AS changed WHERE id = ANY (%(ids)s::bigint[])
