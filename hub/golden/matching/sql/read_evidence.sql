-- The contributions' evidence, a column for each field.
SELECT id, publisher, key, golden_id, {fields} FROM ({contributions}) AS contribution WHERE {condition}
