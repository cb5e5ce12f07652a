-- Give golden records and links what they had before a batch, wherever they are still as it left them.
CREATE TEMP TABLE certify_undone_goldens ON COMMIT DROP AS
SELECT *, (present).merged_into IS NOT DISTINCT FROM (after).merged_into AS is_as_left FROM ({goldens}) AS versions;

-- A link is taken back only if it is as the batch left it. If the batch linked it and its values have changed since,
-- the link counts as later work.
CREATE TEMP TABLE certify_undone_links ON COMMIT DROP AS
SELECT *, (present).golden_id IS NOT DISTINCT FROM (after).golden_id
          AND ((before).golden_id IS NOT NULL OR (after).values IN ((present).values, (before).values)) AS is_as_left
FROM ({links}) AS versions;

UPDATE hub_goldenrecord AS golden
SET merged_into = CASE WHEN is_as_left THEN (before).merged_into ELSE golden.merged_into END,
    deleted = CASE WHEN golden.deleted = (after).deleted THEN (before).deleted ELSE golden.deleted END,
    -- Those that an undo ended have to be candidates again before what waited for them is matched.
    undone = golden.undone AND ((before).undone OR NOT (after).undone),
    overrides = hub_taken_back((before).overrides, (after).overrides, golden.overrides)
FROM certify_undone_goldens AS undone
WHERE undone.id = golden.id AND golden.id = ANY(ARRAY(SELECT id FROM certify_undone_goldens))
    AND ((before).merged_into, (before).deleted, (before).overrides, (after).undone AND NOT (before).undone)
    IS DISTINCT FROM ((after).merged_into, (after).deleted, (after).overrides, false);

-- A link that has a contribution does not become live here. It does so when the contribution is restored, which may
-- fail if its key has been taken.
UPDATE hub_link AS link
SET (golden_id, reason, pinned, cause, message) = (
        SELECT (kept).golden_id, (kept).reason, (kept).pinned, (kept).cause, (kept).message
        FROM (SELECT CASE WHEN is_as_left THEN before ELSE link END AS kept) AS chosen
    ),
    state = CASE WHEN (before).state <> 'live' OR link.contribution_id IS NULL THEN (before).state ELSE link.state END,
    "values" = coalesce(hub_taken_back((before).values, (after).values, link.values), '{{}}'),
    unsure = hub_taken_back((before).unsure, (after).unsure, link.unsure),
    claims = CASE
        WHEN (link.values, link.claims) IS NOT DISTINCT FROM ((after).values, (after).claims) THEN (before).claims
        ELSE coalesce(hub_taken_back(hub_all_claims(before), hub_all_claims(after), hub_all_claims(link)), '{{}}')
    END,
    candidates = NULL,
    candidate_ids = NULL
FROM certify_undone_links AS undone
WHERE undone.id = link.id AND link.id = ANY(ARRAY(SELECT id FROM certify_undone_links));

INSERT INTO certify_due (domain, link_id) SELECT (present).domain, id FROM certify_undone_links;

INSERT INTO certify_dirty (domain, golden_id, regrouped)
SELECT (present).domain, id, (before).ended <> (after).ended FROM certify_undone_goldens;

INSERT INTO {faults} (entity, key, publisher, level, code, message)
SELECT (present).domain, (present).key, (present).publisher, 'warning', 'undo_conflict',
       format('The link of ''%%s'' has changed since, and stays as it is.', (present).key)
FROM certify_undone_links
WHERE NOT is_as_left AND (before).golden_id IS DISTINCT FROM (after).golden_id
UNION ALL
SELECT (present).domain, id::text, NULL, 'warning', 'undo_conflict',
       format('The override of %%s on golden record %%s has changed since, and stays as it is.', field, id)
FROM certify_undone_goldens,
jsonb_object_keys(coalesce((before).overrides, '{{}}') || coalesce((after).overrides, '{{}}')) AS field
WHERE (after).overrides -> field IS DISTINCT FROM (before).overrides -> field
    AND (after).overrides -> field IS DISTINCT FROM (present).overrides -> field
