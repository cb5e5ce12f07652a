-- The parents of each new record that other rows refer to.
SELECT drawn.id, unnest(reference.ids)
FROM {plan} AS planned
JOIN {drawn} AS drawn ON drawn.key = planned.key AND drawn.is_new
CROSS JOIN LATERAL (VALUES {named}) AS reference (field, ids)
WHERE planned.operation = 'create'
