-- Pair new contributions with the creates that their publisher has read and given no key for. A contribution belongs to
-- a create if no value contradicts it, and it either repeats most of the create's values or has no others.
WITH told AS (
    SELECT id, publisher, told.key AS field, hub_loosely(told.value) AS value, count(*) OVER (PARTITION BY id) AS size
    FROM hub_request, jsonb_each_text(jsonb_strip_nulls(told)) AS told (key, value)
    WHERE location_id = %(location)s AND domain = %(domain)s AND link_id IS NULL AND hub_request.told IS NOT NULL
), sent AS (
    SELECT link_id, publisher, sent.key AS field, hub_loosely(sent.value) AS value,
           count(*) OVER (PARTITION BY link_id) AS size
    FROM certify_cleaned, jsonb_each_text("values") AS sent
    WHERE is_new AND published AND NOT coalesce(unsure ->> sent.key = '', false)
        AND publisher IN (SELECT publisher FROM told)
), wholes AS (
    SELECT publisher, id, NULL::bigint AS link_id, md5(jsonb_object_agg(field, value)::text) AS value FROM told
    GROUP BY 1, 2
    UNION ALL
    SELECT publisher, NULL, link_id, md5(jsonb_object_agg(field, value)::text) FROM sent GROUP BY 1, 3
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY publisher, value, id IS NULL ORDER BY id, link_id) AS place FROM wholes
), identical AS (
    SELECT max(id) AS id, max(link_id) AS link_id FROM numbered GROUP BY publisher, value, place HAVING count(*) = 2
), -- Only rare values lead to a comparison, so that a common one costs nothing.
shared AS (
    SELECT array_agg(id) FILTER (WHERE id IS NOT NULL) AS ids, array_agg(link_id)
        FILTER (WHERE link_id IS NOT NULL) AS link_ids
    FROM (
        SELECT publisher, field, value, id, NULL::bigint AS link_id FROM told
        WHERE NOT EXISTS (SELECT FROM identical WHERE identical.id = told.id)
        UNION ALL
        SELECT publisher, field, value, NULL, link_id FROM sent
        WHERE NOT EXISTS (SELECT FROM identical WHERE identical.link_id = sent.link_id)
    ) AS both_sides
    WHERE field = ANY(%(telling)s::text[])
    GROUP BY publisher, field, value
    HAVING count(*) <= 20
), compared AS (
    SELECT pair.id, pair.link_id, count(*) AS agreed
    FROM (SELECT DISTINCT id, link_id FROM shared, unnest(ids) AS id, unnest(link_ids) AS link_id) AS pair
    JOIN told USING (id)
    JOIN sent ON sent.link_id = pair.link_id AND sent.field = told.field
    GROUP BY pair.id, pair.link_id
    HAVING bool_and(sent.value = told.value) AND (count(*) * 2 > max(told.size) OR count(*) = max(sent.size))
), ranked AS (
    SELECT *, rank() OVER (PARTITION BY id ORDER BY agreed DESC) + count(*) OVER (PARTITION BY id, agreed)
              + rank() OVER (PARTITION BY link_id ORDER BY agreed DESC) + count(*) OVER (PARTITION BY link_id, agreed)
              = 4 AS is_sole_best
    FROM compared
), paired AS (
    TABLE identical UNION ALL SELECT id, link_id FROM ranked WHERE is_sole_best
)
UPDATE certify_cleaned AS cleaned SET is_new = false
FROM paired WHERE paired.link_id = cleaned.link_id
RETURNING paired.id, cleaned.link_id, cleaned.key
