-- Choose the values of each dirty golden record, and store those that are new or differ.
WITH chosen AS MATERIALIZED (
    SELECT dirty.id, stored.id IS NULL AS is_new, stored.values AS earlier, stored.ended AS had_ended, fate.ended,
           CASE WHEN fate.ended THEN '{{}}' ELSE (
               SELECT jsonb_strip_nulls({resolved})
               FROM (
                   SELECT coalesce(
                       members.overlaid, (SELECT jsonb_object_agg(field, value) FROM ({winners}) AS winner), '{{}}'
                   ) || coalesce(stored.overrides, '{{}}') AS survivors
                   OFFSET 0
               ) AS unresolved
           ) END AS "values"
    FROM certify_goldens AS dirty
    LEFT JOIN LATERAL (SELECT * FROM hub_goldenrecord WHERE id = dirty.id OFFSET 0) AS stored ON true
    CROSS JOIN LATERAL (
        -- A shortcut: where all claims of each link have the same rank, whole links are ranked, which is far quicker.
        SELECT count(*) AS links,
               CASE WHEN bool_and(claims IS NULL) AND (count(*) = 1 OR ({only_recency} AND bool_and(unsure IS NULL)))
                   THEN hub_overlay("values") END AS overlaid
        FROM (
            SELECT *
            FROM (
                SELECT "values", claims, unsure, publisher, key, first_batch AS batch, '' AS value
                FROM hub_link WHERE golden_id = dirty.id AND state = 'live'
            ) AS link
            ORDER BY {weakest_first}
        ) AS ranked
    ) AS members
    CROSS JOIN LATERAL (SELECT members.links = 0 OR coalesce(stored.deleted OR stored.undone, false) AS ended) AS fate
    WHERE NOT dirty.is_chosen
), updated AS (
    UPDATE hub_goldenrecord AS golden SET "values" = chosen.values, ended = chosen.ended
    FROM chosen
    WHERE golden.id = chosen.id AND NOT is_new
        AND golden.id = ANY(ARRAY(SELECT id FROM chosen WHERE NOT is_new AND (earlier, had_ended) <> ("values", ended)))
)
INSERT INTO hub_goldenrecord (id, location_id, domain, first_batch, "values", ended)
SELECT id, %(location)s, %(domain)s, %(batch)s, "values", ended
FROM chosen
-- The count makes `chosen` finish before any insert. Otherwise its scan would grow with each inserted row.
WHERE is_new AND (SELECT count(*) FROM chosen) > 0
