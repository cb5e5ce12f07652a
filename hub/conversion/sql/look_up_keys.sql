-- Give each stored text the ids that its keys name, or the fault of the first that names nothing.
UPDATE {converted} AS converted
SET (value, code, message) = (
    SELECT CASE WHEN unknown IS NULL THEN {attribute}::text END,
           CASE WHEN unknown IS NOT NULL THEN 'unknown_reference' END,
           'The ' || %(target)s || ' ''' || unknown || ''' is unknown.'
    FROM (
        SELECT array_agg(DISTINCT found.id ORDER BY found.id) AS ids, min(item.key) FILTER (WHERE found.id IS NULL) AS unknown
        FROM (SELECT publisher FROM {table} WHERE id = converted.id) AS sender
        CROSS JOIN unnest({keys}) AS item (key)
        LEFT JOIN LATERAL ({named}) AS found ON true
    ) AS outcome
)
WHERE value IS NOT NULL
