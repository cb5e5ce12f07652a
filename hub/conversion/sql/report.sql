-- A warning for each value that its field could not take.
INSERT INTO {faults} (entity, key, publisher, level, field, value, code, message)
SELECT %(entity)s, key, publisher, 'warning', %(field)s, left(text, 200), code,
       format('%%s The %%s ''%%s'' keeps it as ''%%s''.', message, %(entity)s::text, key, place)
FROM {plan}
WHERE code IS NOT NULL
ORDER BY key
