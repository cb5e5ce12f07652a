-- A warning for each record that loses a reference.
INSERT INTO {faults} (entity, key, level, field, value, code, message)
SELECT DISTINCT %(entity)s, key, 'warning', %(field)s, key, %(code)s,
       format('The %%s ''%%s'' is stored without a %%s that its %%s named: that one was rejected, or has been deleted.',
              %(entity)s, key, %(target)s, %(field)s)
FROM batch_dangling
ORDER BY key
