-- The rows that are rejected, or that delete.
SELECT count(*) FROM (
    SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error'
    UNION
    SELECT "row" FROM {input} WHERE operation = 'delete'
) AS others
