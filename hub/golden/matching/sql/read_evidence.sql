-- The contributions' evidence, a column for each field.
COPY (
    SELECT id, publisher, key, golden_id, {fields}
    FROM ({contributions}) AS contribution
    WHERE {condition}
) TO STDOUT (FORMAT csv)
