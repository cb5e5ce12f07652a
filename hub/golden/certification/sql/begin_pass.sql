-- The work of a pass with its cleaned values, which leave out the empty fields. Plain new links skip both tables.
CREATE TEMP TABLE certify_cleaned (
    link_id bigint, contribution_id bigint, publisher text COLLATE "C", key text COLLATE "C", published boolean,
    is_new boolean, pinned_to bigint, "values" jsonb, unsure jsonb, cause text, message text
) ON COMMIT DROP;

-- What becomes of each link that has no golden record. One that `founds` has all values of a new golden record.
CREATE TEMP TABLE certify_decided (
    id bigint, golden_id bigint, founds boolean, cause text, message text, reason jsonb, candidates jsonb
) ON COMMIT DROP
