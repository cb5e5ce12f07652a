-- The planned records that get other parents. A new record that nothing refers to has no id, and is in no circle.
-- A restored record cannot be what closes a circle, so it counts as coming before all other rows.
SELECT coalesce(planned.id, drawn.id) AS id, planned.sent_key AS key, {planned} AS parents,
       CASE WHEN planned.operation = 'restore' THEN -1 ELSE planned."row" END AS "row"
FROM {plan} AS planned
LEFT JOIN {drawn} AS drawn ON drawn.key = planned.key AND drawn.is_new
WHERE coalesce(planned.id, drawn.id) IS NOT NULL AND planned.operation <> 'delete' AND (
    planned.operation <> 'update'
    OR {planned} IS DISTINCT FROM (SELECT {stored} FROM {table} AS stored WHERE stored.id = planned.id)
)
