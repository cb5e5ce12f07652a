-- A link that waits only because of `multiple_links = false` is not matched again. It returns to its golden record once
-- that has no other link of its publisher.
WITH due AS (
    SELECT link_id AS id FROM certify_cleaned WHERE NOT is_new
    UNION
    SELECT record_id FROM hub_superseded
    WHERE %(is_undo)s AND location_id = %(location)s AND until = %(batch)s AND kind = 'link'
    UNION
    SELECT waiting.id
    FROM (SELECT DISTINCT golden_id FROM certify_dirty WHERE domain = %(domain)s) AS dirty,
    LATERAL (SELECT id FROM hub_link WHERE candidate_ids @> ARRAY[dirty.golden_id] OFFSET 0) AS waiting
), held AS MATERIALIZED (
    SELECT link.id, home.id AS golden_id, link.publisher <> ALL(%(single_link)s::text[]) OR (
        row_number() OVER (PARTITION BY home.id, link.publisher ORDER BY link.id) = 1 AND NOT EXISTS (
            SELECT FROM hub_link
            WHERE golden_id = home.id AND (state = 'live' AND publisher = link.publisher) IS TRUE OFFSET 0
        )
    ) AS has_room
    FROM due,
    LATERAL (SELECT * FROM hub_link WHERE id = due.id OFFSET 0) AS link,
    LATERAL (
        SELECT coalesce(merged_into, id) AS id FROM hub_goldenrecord
        WHERE id = (link.reason ->> 'waits_for')::bigint OFFSET 0
    ) AS home
    WHERE link.domain = %(domain)s AND link.golden_id IS NULL AND link.state = 'live'
        AND coalesce(link.cause, 'multiple_links') = 'multiple_links'
)
UPDATE hub_link AS link
SET golden_id = CASE WHEN has_room THEN held.golden_id END,
    reason = CASE WHEN has_room THEN nullif(reason - 'waits_for', '{{}}') ELSE reason END,
    cause = CASE WHEN NOT has_room THEN 'multiple_links' END,
    message = CASE WHEN NOT has_room THEN %(message)s END,
    candidates = CASE WHEN NOT has_room THEN '[{{"belongs": true}}]'::jsonb END,
    candidate_ids = CASE WHEN NOT has_room THEN ARRAY[held.golden_id] END
FROM held
WHERE held.id = link.id AND link.id = ANY(ARRAY(SELECT id FROM held))
    AND (has_room OR link.cause IS NULL OR link.candidate_ids IS DISTINCT FROM ARRAY[held.golden_id])
