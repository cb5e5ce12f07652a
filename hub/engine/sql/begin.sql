-- Tune the transaction for bulk work, and make the table that collects the batch's messages. The session keeps it.
SET LOCAL jit = off;
SET LOCAL work_mem = '192MB';
CREATE TEMP TABLE IF NOT EXISTS {faults} (
    entity text, "row" bigint, line bigint, key text COLLATE "C", publisher text,
    level text, field text, value text, code text, message text, sheet text
) ON COMMIT DELETE ROWS;
