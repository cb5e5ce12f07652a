-- The keys of the records that were merged into one which has now ended are free too.
UPDATE hub_masteredkey SET is_held = false
WHERE golden_id = ANY (ARRAY(
    SELECT merged.id
    FROM {input} AS gone, LATERAL (SELECT id FROM hub_goldenrecord WHERE merged_into = gone."row" OFFSET 0) AS merged
))
