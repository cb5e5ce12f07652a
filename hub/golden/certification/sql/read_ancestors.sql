-- The references in one field that this pass changed, and all those that they lead to. UNION visits each once.
WITH RECURSIVE changed AS MATERIALIZED (
    SELECT noted.id, (golden.values ->> field)::bigint AS parent
    FROM certify_parents AS noted,
    LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = noted.id OFFSET 0) AS golden
    WHERE field = %(field)s AND golden.values ->> field IS DISTINCT FROM earlier
), reached AS (
    TABLE changed
    UNION
    SELECT parent, (SELECT ("values" ->> %(field)s)::bigint FROM hub_goldenrecord WHERE id = reached.parent)
    FROM reached WHERE parent IS NOT NULL
)
SELECT id, max(parent), bool_or(has_changed)
FROM (SELECT *, false AS has_changed FROM reached UNION ALL SELECT *, true FROM changed) AS both_kinds
GROUP BY id
