-- Write the new links of `certify_cleaned`, and what matching decided for those that were waiting.
UPDATE hub_link AS link
SET (golden_id, reason, cause, message, candidates, candidate_ids) =
    (decided.golden_id, decided.reason, decided.cause, decided.message, decided.candidates, NULL)
FROM certify_decided AS decided
WHERE decided.id = link.id AND %(has_links)s AND link.id = ANY(ARRAY(SELECT id FROM certify_decided));

INSERT INTO hub_link (
    id, location_id, domain, publisher, key, contribution_id, first_batch, golden_id, reason, pinned,
    "values", unsure, cause, message, candidates
)
SELECT link_id, %(location)s, %(domain)s, publisher, key, contribution_id, %(batch)s,
       coalesce(pinned_to, decided.golden_id),
       CASE WHEN pinned_to IS NULL THEN reason ELSE '{{"returned": true}}' END, pinned_to IS NOT NULL,
       CASE WHEN pinned_to IS NOT NULL AND cleaned.cause IS NOT NULL THEN '{{}}' ELSE "values" END,
       jsonb_strip_nulls(unsure), coalesce(cleaned.cause, decided.cause), coalesce(cleaned.message, decided.message),
       candidates
FROM certify_cleaned AS cleaned
LEFT JOIN certify_decided AS decided ON decided.id = cleaned.link_id
WHERE is_new;

-- With one new link there is nothing to choose from, so its golden record is written at once.
INSERT INTO hub_goldenrecord (id, location_id, domain, first_batch, "values")
SELECT decided.golden_id, %(location)s, %(domain)s, %(batch)s, "values"
FROM certify_cleaned AS cleaned
JOIN certify_decided AS decided ON decided.id = cleaned.link_id
WHERE is_new AND founds;

-- Mark the golden records as dirty. One that was just written needs that only if it has channels or referrers, or is
-- mastered.
INSERT INTO certify_dirty (domain, golden_id, regrouped, is_chosen)
SELECT %(domain)s, golden_id, true, founds FROM certify_decided
WHERE golden_id IS NOT NULL AND (%(is_followed)s OR NOT founds)
UNION ALL
SELECT %(domain)s, pinned_to, true, false FROM certify_cleaned WHERE is_new AND pinned_to IS NOT NULL;

-- A candidate may be a record that was linked just now.
UPDATE hub_link AS link
SET candidate_ids = ARRAY(
    SELECT (SELECT golden_id FROM hub_link WHERE id = (candidate ->> 'with')::bigint)
    FROM jsonb_array_elements(link.candidates) AS candidate
)
WHERE id = ANY(ARRAY(SELECT id FROM certify_decided WHERE candidates IS NOT NULL))
