-- The references in one field that this pass changed, and all those that they lead to. UNION visits each once.
WITH RECURSIVE changed AS MATERIALIZED (
    SELECT noted.id, parent::bigint
    FROM certify_parents AS noted
    CROSS JOIN LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = noted.id OFFSET 0) AS golden
    LEFT JOIN unnest(string_to_array(golden.values ->> field, ';')) AS parent ON true
    WHERE field = %(field)s AND golden.values ->> field IS DISTINCT FROM earlier
), reached AS (
    TABLE changed
    UNION
    SELECT parent, unnest((SELECT string_to_array("values" ->> %(field)s, ';') FROM hub_goldenrecord WHERE id = parent))::bigint
    FROM reached WHERE parent IS NOT NULL
)
SELECT id, parent, bool_or(has_changed)
FROM (SELECT *, false AS has_changed FROM reached UNION ALL SELECT *, true FROM changed) AS both_kinds
GROUP BY id, parent
