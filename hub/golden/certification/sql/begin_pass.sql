-- The work of a pass with its cleaned values, in which an empty field is null.
CREATE TEMP TABLE certify_cleaned (
    link_id bigint, contribution_id bigint, publisher text COLLATE "C", key text COLLATE "C", published boolean,
    is_new boolean, pinned_to bigint, "values" jsonb, unsure jsonb, cause text, message text
) ON COMMIT DROP;

-- What becomes of each link that has no golden record.
CREATE TEMP TABLE certify_decided (
    id bigint, golden_id bigint, cause text, message text, reason jsonb, candidates jsonb
) ON COMMIT DROP;

CREATE INDEX ON certify_work USING brin (number) WITH (pages_per_range = 16)
