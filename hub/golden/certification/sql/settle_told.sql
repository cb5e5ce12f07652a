-- Forget a told value once the publisher's record shows it, or shows a later change. No echo of it can follow then.
WITH heard AS (
    SELECT link.id, link.values
    FROM (SELECT DISTINCT publisher, coalesce(new_key, key) AS key FROM {input} AS sent) AS incoming, LATERAL (
        SELECT * FROM hub_link
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = incoming.key
            AND publisher = incoming.publisher
        OFFSET 0
    ) AS link
    WHERE link.state = 'live' AND link.cause IS NULL
), entries AS (
    SELECT heard.id AS link_id, request.id, told.key AS field, told.value, change.echoes,
           change.link_id IS NOT NULL AS has_changed,
           told.value #>> '{{}}' IS NOT DISTINCT FROM heard.values ->> told.key AS is_shown,
           request.operation = 'create' OR request.acked_at < %(opened)s AS is_answered,
           told.key = ANY(request.changed) AS is_news,
           request.operation = 'create' AND request.acked_at IS NULL AS may_get_key
    FROM heard
    CROSS JOIN LATERAL (SELECT * FROM hub_request WHERE link_id = heard.id OFFSET 0) AS request
    CROSS JOIN jsonb_each(request.told) AS told
    LEFT JOIN LATERAL (
        SELECT * FROM certify_changes WHERE link_id = heard.id AND field = told.key AND is_change OFFSET 0
    ) AS change ON true
), -- The publisher had applied a request if it acked that before it opened this load, or if the record shows all of it.
judged AS (
    SELECT *, is_answered OR (
        bool_or(echoes <= id) OVER request AND bool_and(is_shown OR has_changed OR NOT is_news) OVER request
        AND bool_or(is_news AND (is_shown OR echoes = id)) OVER request
    ) AS is_applied
    FROM entries
    WINDOW request AS (PARTITION BY id)
), reached AS (
    SELECT *, max(id) FILTER (WHERE is_applied) OVER link AS applied_up_to, max(echoes) OVER link AS echoed_up_to
    FROM judged
    WINDOW link AS (PARTITION BY link_id)
), cut AS (
    SELECT *, least(coalesce(applied_up_to, 0), coalesce(greatest(
        CASE WHEN has_changed THEN coalesce(echoes, applied_up_to) ELSE min(id) FILTER (WHERE is_shown) OVER field END,
        max(id) FILTER (WHERE is_shown AND id <= echoed_up_to) OVER field
    ), 0)) AS up_to
    FROM reached
    WINDOW field AS (PARTITION BY link_id, field)
), remaining AS (
    -- A told value that came back in the publisher's own spelling is kept. Without it, that spelling would look like a
    -- difference from the golden record.
    SELECT id, link_id, bool_or(may_get_key) AS may_get_key,
           jsonb_object_agg(field, value)
               FILTER (WHERE id > up_to OR (id >= echoes AND id = up_to AND NOT is_shown)) AS told
    FROM cut
    GROUP BY id, link_id
    HAVING bool_or(id <= up_to)
), noted AS (
    INSERT INTO certify_dirty (domain, golden_id)
    SELECT %(domain)s, link.golden_id
    FROM remaining, LATERAL (SELECT golden_id FROM hub_link WHERE id = remaining.link_id OFFSET 0) AS link
    WHERE link.golden_id IS NOT NULL
), finished AS (
    DELETE FROM hub_request WHERE id = ANY(ARRAY(SELECT id FROM remaining WHERE told IS NULL AND NOT may_get_key))
)
UPDATE hub_request AS request
SET told = remaining.told, state = 'acked', sent = NULL, error = NULL,
    acked_at = CASE WHEN NOT may_get_key THEN coalesce(acked_at, %(opened)s) END
FROM remaining
WHERE remaining.id = request.id
    AND request.id = ANY(ARRAY(SELECT id FROM remaining WHERE told IS NOT NULL OR may_get_key))
