-- The ids that were drawn for records which are not going to be created.
SELECT id FROM {drawn} AS drawn
WHERE is_new AND NOT EXISTS (SELECT FROM {plan} AS planned WHERE planned.key = drawn.key AND operation = 'create')
  AND (SELECT true FROM {table} WHERE id = drawn.id) IS NULL
