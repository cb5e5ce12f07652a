-- What the matcher sees of the stored links: those of living golden records, and those that may be linked now.
SELECT id, publisher, key, golden_id, "values" || coalesce(unsure, '{{}}') AS evidence, unsure
FROM hub_link AS link
WHERE location_id = {location} AND domain = {domain} AND state = 'live' AND CASE
    WHEN golden_id IS NULL THEN cause IS NULL OR (candidates IS NOT NULL AND (reason ? 'waits_for') IS NOT TRUE)
    ELSE (SELECT deleted OR undone FROM hub_goldenrecord WHERE id = link.golden_id) IS NOT TRUE
END
