-- Fold a key's sound rows into one, field by field in order. A delete discards what came before it.
WITH sound AS (
    SELECT *, coalesce(operation = 'delete', false) AS deleted,
           "row" >= coalesce(max("row") FILTER (WHERE operation = 'delete') OVER (PARTITION BY {identity}), 0) AS counts
    FROM {repeated} AS incoming
    WHERE NOT faulty
), dropped AS (
    DELETE FROM {input} WHERE "row" IN (SELECT "row" FROM sound) RETURNING 1
), combined AS (
    INSERT INTO {input} ("row", line, operation, attributes, {columns})
    SELECT max("row"), (array_agg(line ORDER BY "row" DESC))[1],
           CASE WHEN max("row") FILTER (WHERE deleted) = max("row") THEN 'delete'
                WHEN bool_or(deleted) THEN 'replace' END,
           hub_merged(attributes ORDER BY "row") FILTER (WHERE counts),
           {values}
    FROM sound AS incoming
    GROUP BY {identity}
    RETURNING 1
)
SELECT (SELECT count(*) FROM dropped) - (SELECT count(*) FROM combined)
