-- Of a key's rows keep the last. The faults of the others no longer matter.
WITH earlier AS (
    SELECT "row"
    FROM (SELECT "row", max("row") OVER (PARTITION BY {identity}) AS last FROM {repeated} AS incoming) AS ranked
    WHERE "row" < last
), dropped AS (
    DELETE FROM {input} WHERE "row" IN (TABLE earlier)
), forgiven AS (
    DELETE FROM {faults} WHERE entity = %(entity)s AND "row" IN (TABLE earlier)
)
SELECT count(*) FROM earlier
