-- Take these rows out of the input, and give each as a JSON object of text. The warning leaves the key out.
WITH taken AS (
    DELETE FROM {input} WHERE "row" = ANY (%(rows)s::bigint[]) RETURNING *
), warned AS (
    INSERT INTO {faults} (entity, "row", line, level, code, message)
    SELECT %(entity)s, "row", line, 'warning', 'erased_key',
           format('A %%s with this key was erased, so the row waits for a steward in a batch of its own.', %(entity)s::text)
    FROM taken
)
SELECT (
    SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(to_jsonb(taken) - 'row' - 'fingerprint') WHERE value IS NOT NULL
)::text
FROM taken ORDER BY "row"
