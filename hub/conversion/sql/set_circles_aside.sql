-- Turn the values that would close a circle into faults.
UPDATE {converted} AS converted SET value = NULL, code = %(code)s, message = circle.message
FROM unnest(%(ids)s::bigint[], %(messages)s::text[]) AS circle (id, message)
WHERE converted.id = circle.id
