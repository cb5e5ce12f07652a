-- The next records that rows may refer to, as a table of text. No key holds a tab or a line break.
SELECT convert_to(concat(
    E'key\tid\tsite\tzone\n', string_agg(concat(key, E'\t', id, E'\t', site, E'\t', zone, E'\n'), '')
), 'UTF8')
FROM (
    SELECT key, id, {site} AS site, {zone} AS zone FROM {table} AS target
    WHERE {owned} AND key > %(after)s
    ORDER BY key LIMIT %(limit)s
) AS targets
