-- Add the messages that are about no single row. Their negative numbers keep their order, before all rows.
INSERT INTO {faults} (entity, "row", line, level, field, value, code, message, sheet, key)
SELECT entity, position - 1000000000, line, level, "column", value, code, message, sheet, key
FROM ROWS FROM (
    jsonb_to_recordset(%(notes)s::jsonb)
        AS (entity text, line bigint, level text, "column" text, value text, code text, message text, sheet text,
            key text)
) WITH ORDINALITY AS note (entity, line, level, "column", value, code, message, sheet, key, position)
