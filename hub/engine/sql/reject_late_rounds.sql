-- Reject the rows that would need more rounds than a batch may have.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, key, publisher, 'error', 'key', key, 'too_many_renames',
       format('This batch has already renamed or deleted ''%%s'' too often. Send this row and the later ones again.', key)
FROM {moved}
WHERE round >= %(most)s
