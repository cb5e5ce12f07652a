-- Note the references to its own domain that each golden record of this pass has before its values are chosen.
DROP TABLE IF EXISTS certify_parents;

CREATE TEMP TABLE certify_parents ON COMMIT DROP AS
SELECT dirty.id, field, golden.values ->> field AS earlier
FROM certify_goldens AS dirty,
LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = dirty.id OFFSET 0) AS golden,
unnest(%(parents)s::text[]) AS field
