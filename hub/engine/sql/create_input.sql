-- Make the table that takes an entity's cleaned rows, and the table for their plan.
CREATE TEMP TABLE IF NOT EXISTS {input} (
    "row" bigint, line bigint, key text COLLATE "C", {as_text}
    attributes jsonb, operation text, new_key text COLLATE "C", publisher text, fingerprint bigint
) ON COMMIT {fate};
CREATE TEMP TABLE IF NOT EXISTS {plan} (
    "row" bigint, line bigint, publisher text, sent_key text COLLATE "C", id bigint, fingerprint bigint, operation text,
    broken json[], key text COLLATE "C", {as_stored} attributes jsonb, created_batch_id bigint
) ON COMMIT {fate}
