-- The keys of a list of ids, as one cell. OFFSET 0 has each key looked up once.
(
    SELECT hub_cell(array_agg(DISTINCT key COLLATE "C" ORDER BY key COLLATE "C") FILTER (WHERE key IS NOT NULL))
    FROM (SELECT {key} AS key FROM unnest({ids}) AS listed (id) OFFSET 0) AS named
)
