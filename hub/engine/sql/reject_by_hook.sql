-- Report the rows that a hook rejected.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, key, publisher, %(level)s, field, value, 'rejected_by_hook', message
FROM jsonb_to_recordset(%(rejections)s::jsonb)
    AS rejection ("row" bigint, line bigint, key text, publisher text, field text, value text, message text)
