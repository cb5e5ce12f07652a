-- Make the table that takes an entity's cleaned rows.
CREATE TEMP TABLE {input} (
    "row" bigint, line bigint, key text COLLATE "C", {columns}
    attributes jsonb, operation text, new_key text COLLATE "C", publisher text, fingerprint bigint
) ON COMMIT DROP
