-- Each reference that could be part of a circle: the changed ones, and the stored ones above those.
WITH RECURSIVE changed AS MATERIALIZED ({changed}), new AS (
    SELECT id, unnest(parents) AS parent, "row" FROM changed
), above AS (
    -- Not an anti-join: `changed` has no statistics, and its hash table would be sized for millions of rows.
    SELECT NULL::bigint AS id, parent FROM (SELECT parent FROM new EXCEPT SELECT id FROM changed) AS unchanged
    UNION
    SELECT higher.*
    FROM above, LATERAL (SELECT id, unnest({parents}) FROM {table} AS stored WHERE id = above.parent OFFSET 0) AS higher
)
SELECT coalesce(array_agg(id), '{{}}'), coalesce(array_agg(parent), '{{}}'), coalesce(array_agg("row"), '{{}}')
FROM (
    TABLE new
    UNION ALL
    SELECT id, parent, NULL FROM above WHERE id IS NOT NULL AND NOT EXISTS (SELECT FROM changed WHERE changed.id = above.id)
) AS edges
