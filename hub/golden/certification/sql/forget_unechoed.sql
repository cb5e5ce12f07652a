-- A row that comes long after the ack cannot be a late echo. So for the fields that it gives, forget each told value
-- that a later request replaced or that the row contradicts. The row's value is then the publisher's own edit, or the
-- publisher is asked again.
WITH old AS (
    SELECT request.id, link.golden_id, told.key AS field,
           request.id < max(request.id) OVER (PARTITION BY link.id, told.key) OR (
               hub_loosely(coalesce(told.value, '')) NOT IN (
                   hub_loosely(coalesce(incoming.attributes ->> told.key, '')),
                   hub_loosely(coalesce(coalesce(cleaned.values, link.values) ->> told.key, ''))
               )
           ) AS is_outdated
    FROM {input} AS incoming
    CROSS JOIN LATERAL (
        SELECT id, golden_id, "values" FROM hub_link
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = incoming.key
            AND publisher = incoming.publisher AND (state = 'live' AND cause IS NULL) IS TRUE
        OFFSET 0
    ) AS link
    CROSS JOIN LATERAL (SELECT * FROM hub_request WHERE link_id = link.id OFFSET 0) AS request
    CROSS JOIN jsonb_each_text(request.told) AS told
    LEFT JOIN certify_cleaned AS cleaned ON cleaned.link_id = link.id
    -- A request that a steward dropped has kept its error, and is not made again.
    WHERE request.acked_at < %(before)s AND request.error IS NULL AND incoming.attributes ? told.key
), forgotten AS MATERIALIZED (
    SELECT id, golden_id, array_agg(field) AS fields FROM old WHERE is_outdated GROUP BY id, golden_id
), noted AS (
    INSERT INTO certify_dirty (domain, golden_id) SELECT %(domain)s, golden_id FROM forgotten WHERE golden_id IS NOT NULL
)
UPDATE hub_request AS request SET told = nullif(told - fields, '{{}}')
FROM forgotten WHERE forgotten.id = request.id AND request.id = ANY(ARRAY(SELECT id FROM forgotten))
