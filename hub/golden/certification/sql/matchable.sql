-- What the matcher sees: every link of a living golden record, what may be linked now, and what this batch deleted.
-- A deleted link has no publisher here, so that it leaves room for another where `multiple_links` is false.
SELECT id, publisher, key, golden_id, "values" || coalesce(unsure, '{{}}') AS evidence, unsure
FROM hub_link AS link
WHERE location_id = {location} AND domain = {domain} AND state = 'live' AND CASE
    WHEN golden_id IS NULL THEN cause IS NULL OR (candidates IS NOT NULL AND (reason ? 'waits_for') IS NOT TRUE)
    ELSE (SELECT deleted OR undone FROM hub_goldenrecord WHERE id = link.golden_id) IS NOT TRUE
END
UNION ALL
SELECT link_id, publisher, key, pinned_to, coalesce("values" || jsonb_strip_nulls(unsure), "values"), unsure
FROM certify_cleaned
WHERE is_new AND (cause IS NULL OR pinned_to IS NOT NULL)
UNION ALL
SELECT link_id, '', key, golden_id, evidence, NULL FROM certify_departed WHERE domain = {domain}
