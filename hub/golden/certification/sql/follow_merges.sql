-- Point the links and merged ids of each merged-away golden record at the one that it was merged into.
CREATE TEMP TABLE certify_merged ON COMMIT DROP AS
SELECT golden.id, (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = golden.merged_into) AS winner
FROM (SELECT DISTINCT golden_id FROM certify_dirty) AS dirty,
LATERAL (SELECT id, merged_into FROM hub_goldenrecord WHERE id = dirty.golden_id OFFSET 0) AS golden
WHERE golden.merged_into IS NOT NULL;

UPDATE hub_goldenrecord AS golden SET merged_into = winner
FROM certify_merged AS merged
WHERE merged.id = golden.merged_into AND golden.merged_into = ANY(ARRAY(SELECT id FROM certify_merged));

UPDATE hub_link AS link SET golden_id = winner, reason = coalesce(%(reason)s, reason)
FROM certify_merged AS merged
WHERE link.golden_id = merged.id AND link.golden_id = ANY(ARRAY(SELECT id FROM certify_merged));

DROP TABLE certify_merged
