-- Put a default into the rows that make a new record and have no value of their own.
UPDATE {input} SET {column} = {filled}
WHERE coalesce({cell}, '') = '' AND operation IS DISTINCT FROM 'delete' AND "row" IN (
    SELECT incoming."row" FROM {input} AS incoming {stored} WHERE stored.id IS NULL OR incoming.operation = 'replace'
)
