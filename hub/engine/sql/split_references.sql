-- The keys in each distinct cell of a reference. Cells are numbered, as numbers sort in half the time of text.
-- The cell's text is kept only beside its first key. Copying it for every key would make a long list very slow.
CREATE TEMP TABLE batch_items ON COMMIT DROP AS
SELECT cell, CASE WHEN position = 1 THEN sent END AS sent, sender, key COLLATE "C"
FROM (
    SELECT row_number() OVER () AS cell, sent, {sender}::text AS sender
    FROM (SELECT DISTINCT {sent} COLLATE "C" AS sent FROM {input} AS incoming WHERE {sent} <> '') AS distinct_cells
) AS cells, LATERAL {keys} AS item (key, position)
