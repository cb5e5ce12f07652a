-- Replace the warnings about single rows with an unknown code by one for each code, with its count.
WITH unknown AS (
    DELETE FROM {faults}
    WHERE entity = %(domain)s AND level = 'warning' AND code IN (%(marked)s, 'dropped_value')
        AND %(coded)s::jsonb -> publisher ? field
    RETURNING *
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT entity, min("row"), (array_agg(line ORDER BY "row"))[1], (array_agg(key ORDER BY "row", key))[1], publisher,
       'warning', field, value, 'unknown_code', format(
    '%%s sent the %%s ''%%s'' for %%s %%s, and its table has no such code, so the value is left out. '
    'Add it under [domains.%%s.publishers.%%s.codes]; the records need not be sent again.',
    publisher, field, value, to_char(count(*), 'FM999,999,999'), CASE count(*) WHEN 1 THEN 'record' ELSE 'records' END,
    entity, publisher
)
FROM unknown
GROUP BY entity, publisher, field, value
