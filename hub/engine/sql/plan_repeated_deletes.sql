-- The deletes of stored records among the repeated rows, and whether a later row sends the record again.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT incoming."row", incoming.line, incoming.publisher, incoming.key AS sent_key, stored.id, incoming.operation,
       incoming.comes_back
FROM (
    SELECT *, "row" < max("row") OVER (PARTITION BY {identity}) AS comes_back FROM {repeated} AS incoming WHERE NOT faulty
) AS incoming {find_stored}
WHERE incoming.operation = 'delete' AND stored.id IS NOT NULL
