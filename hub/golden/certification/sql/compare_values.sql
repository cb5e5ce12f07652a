-- What becomes of each link that already exists. A linked record whose change is in quarantine keeps its values,
-- and a value that turned malformed keeps its last good one.
CREATE TEMP TABLE certify_revised ON COMMIT DROP AS
SELECT cleaned.link_id, cleaned.contribution_id, cleaned.publisher, cleaned.key, cleaned.published,
       link.values AS earlier, judged.*,
       CASE WHEN is_held THEN link.unsure ELSE jsonb_strip_nulls(cleaned.unsure) END AS unsure,
       CASE WHEN is_held THEN link.values
           ELSE jsonb_strip_nulls(cleaned.values || coalesce(kept.values, '{{}}')
               || coalesce(%(withheld)s::jsonb -> link.id::text, '{{}}')) END AS "values"
FROM certify_cleaned AS cleaned
CROSS JOIN LATERAL (
    SELECT * FROM hub_link
    WHERE id = cleaned.link_id AND (
        -- A sound link that is as it should be needs no further look.
        num_nonnulls(cause, message, unsure, cleaned.cause, cleaned.unsure) = 0 AND id <> ALL(%(accepted)s::bigint[])
        AND (contribution_id, key, state, "values") = (cleaned.contribution_id, cleaned.key, 'live', cleaned.values)
    ) IS NOT TRUE
    OFFSET 0
) AS link
CROSS JOIN LATERAL (
    -- A publisher may leave out a required value that the hub told it and that it never sent itself.
    SELECT link.id = ANY(%(accepted)s::bigint[]) OR (cleaned.cause IS NOT DISTINCT FROM 'missing_value' AND NOT EXISTS (
               SELECT FROM unnest(%(required)s::text[]) AS field, hub_held(link.id, link.values)
               WHERE cleaned.values ->> field IS NULL AND (link.values ? field OR held ->> field IS NULL)
           )) AS is_accepted,
           link.cause IS NOT DISTINCT FROM 'rejected' AND NOT cleaned.published AS stays_rejected
) AS decided
CROSS JOIN LATERAL (
    SELECT CASE WHEN is_accepted THEN NULL WHEN stays_rejected THEN link.cause ELSE cleaned.cause END AS cause,
           CASE WHEN is_accepted THEN NULL WHEN stays_rejected THEN link.message ELSE cleaned.message END AS message,
           link.golden_id IS NOT NULL AND NOT is_accepted AND (stays_rejected OR cleaned.cause IS NOT NULL) AS is_held,
           -- A change that leaves quarantine counts as made in this batch.
           cleaned.published OR (link.golden_id IS NOT NULL AND link.cause IS NOT NULL AND NOT %(is_undo)s) AS is_change
) AS judged
CROSS JOIN LATERAL (
    SELECT jsonb_object_agg(key, link.values -> key) AS "values"
    FROM jsonb_each_text(cleaned.unsure)
    WHERE value <> '' AND (cleaned.published OR link.unsure ->> key = value)
) AS kept
WHERE NOT cleaned.is_new;

-- Each field that differs, with the request that it echoes, if any.
CREATE TEMP TABLE certify_changes ON COMMIT DROP AS
SELECT revised.link_id, revised.is_change, field, earlier, later, revised.unsure ->> field = '' AS is_default, (
    SELECT min(request.id)
    FROM hub_request AS request,
    LATERAL (SELECT request.told ->> field AS said) AS went,
    LATERAL (SELECT attributes ->> field AS raw FROM hub_contribution WHERE id = revised.contribution_id) AS came
    WHERE revised.is_change AND request.link_id = revised.link_id AND request.told ? field AND (
        said IS NOT DISTINCT FROM later
        OR (said IS NULL AND raw IS NULL)
        OR (said IS DISTINCT FROM earlier AND field = ANY(%(textual)s::text[])
            AND hub_loosely(said) IN (hub_loosely(later), hub_loosely(raw)))
    )
) AS echoes
FROM (SELECT link_id, contribution_id, is_change, unsure, earlier AS old, "values" AS new
    FROM certify_revised) AS revised,
unnest(CASE WHEN %(is_mastered)s THEN ARRAY(SELECT jsonb_object_keys(old || new)) ELSE %(fields)s::text[] END) AS field,
LATERAL (SELECT old ->> field AS earlier, new ->> field AS later) AS pair
WHERE old <> new AND earlier IS DISTINCT FROM later;

CREATE INDEX ON certify_changes (link_id)
