-- The golden records of mastered entities whose values this batch has derived, and the pass that did.
-- A founded one was started in that pass by a new link, so it lives and has no past to look up.
CREATE TEMP TABLE mastering_derived (
    domain text COLLATE "C", golden_id bigint, pass integer, is_founded boolean
) ON COMMIT DROP;

-- The records that this batch is asked to rename.
CREATE TEMP TABLE mastering_renames (
    domain text COLLATE "C", golden_id bigint, key text COLLATE "C", new_key text COLLATE "C"
) ON COMMIT DROP
