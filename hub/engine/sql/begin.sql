-- Tune the transaction for bulk work, and make the table that collects the batch's messages.
SET LOCAL jit = off;
SET LOCAL work_mem = '192MB';
CREATE TEMP TABLE {faults} (
    entity text, "row" bigint, line bigint, key text COLLATE "C", publisher text,
    level text, field text, value text, code text, message text, sheet text
) ON COMMIT DROP;
