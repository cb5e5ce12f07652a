-- A golden record that this batch made or changed so that it lacks a required field: that field, and one of its keys.
SELECT field, (SELECT min(key) FROM hub_link WHERE golden_id = golden.id AND state = 'live')
FROM (
    SELECT id, "values", NULL AS earlier FROM hub_goldenrecord
    WHERE id > %(first_golden)s AND (location_id = %(location)s AND domain = %(domain)s AND NOT ended) IS TRUE
    UNION ALL
    SELECT golden.id, golden.values, CASE WHEN past.row -> 'ended' = 'false' THEN past.row -> 'values' END
    FROM hub_superseded AS past, LATERAL (SELECT * FROM hub_goldenrecord WHERE id = past.record_id OFFSET 0) AS golden
    WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'golden'
        AND golden.domain = %(domain)s AND NOT golden.ended
) AS golden, unnest(%(required)s::text[]) AS field
WHERE NOT "values" ? field AND (earlier ? field) IS NOT FALSE
LIMIT 1
