-- Note the references to its own domain that each golden record of this pass has before its values are chosen.
DROP TABLE IF EXISTS certify_parents;

CREATE TEMP TABLE certify_parents ON COMMIT DROP AS
SELECT dirty.id, field, golden.values ->> field AS earlier
FROM certify_goldens AS dirty
LEFT JOIN LATERAL (SELECT id, "values" FROM hub_goldenrecord WHERE id = dirty.id OFFSET 0) AS golden ON true
CROSS JOIN unnest(%(parents)s::text[]) AS field
-- Nothing can refer to a new golden record yet, unless a split has moved a link there.
WHERE golden.id IS NOT NULL OR dirty.id = ANY(%(split_off)s::bigint[])
