-- The parents that the stored texts name. They have no line in a file, so the order of their keys stands in.
SELECT *, row_number() OVER (ORDER BY key) AS "row"
FROM (
    SELECT id, (SELECT key FROM {table} WHERE id = converted.id) AS key, {parents} AS parents
    FROM {converted} AS converted WHERE value IS NOT NULL
) AS named
