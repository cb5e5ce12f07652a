-- Let unlinked contributions be linked without a reference whose keys are all in the input of an entity that is written
-- later. The reference is resolved once the batch has written that entity. Compare leave_out_waiting.sql.
WITH unknown AS MATERIALIZED (
    SELECT sent.link_id, item.key, substring(item.key FROM '^[^:]+:(.+)$') AS bare_key
    FROM (SELECT link_id, publisher, ("values" ->> %(field)s) COLLATE "C" AS cell FROM certify_cleaned) AS sent,
    LATERAL (SELECT {keys} AS key) AS item, LATERAL ({named}) AS named
    WHERE sent.cell IS NOT NULL AND named.target IS NULL AND (SELECT golden_id FROM hub_link WHERE id = sent.link_id) IS NULL
), coming AS (
    SELECT DISTINCT key FROM {input} WHERE operation IS DISTINCT FROM 'delete'
), left_out AS (
    UPDATE certify_cleaned
    SET "values" = "values" - %(field)s,
        unsure = coalesce(unsure, '{{}}') || jsonb_build_object(%(field)s::text, concat(publisher, ':', "values" ->> %(field)s))
    WHERE link_id IN (
        SELECT link_id
        FROM unknown
        LEFT JOIN coming ON coming.key = unknown.key
        LEFT JOIN coming AS of_another ON of_another.key = unknown.bare_key
        GROUP BY link_id
        HAVING bool_and(coalesce(coming.key, of_another.key) IS NOT NULL)
    )
    RETURNING link_id
)
INSERT INTO certify_later (domain, link_id) SELECT %(domain)s, link_id FROM left_out
