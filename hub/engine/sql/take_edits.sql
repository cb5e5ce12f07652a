-- Lay what the hooks changed over the input.
UPDATE {input} AS incoming SET {assignments}, fingerprint = NULL
FROM {edits} AS edits WHERE edits."row" = incoming."row"
