-- The contributions of one pass, numbered, each with its link or the id that its link is to have.
-- A key that was deleted returns to its golden record if a steward's split put it there, or if matching is off.
CREATE TEMP TABLE certify_work ON COMMIT DROP AS
WITH due AS (
    DELETE FROM certify_due WHERE domain = %(domain)s RETURNING link_id
), asked AS (
    SELECT id, NOT %(is_undo)s AS published FROM ({touched}) AS touched WHERE operation <> 'delete'
    UNION ALL
    SELECT (SELECT contribution_id FROM hub_link WHERE id = due.link_id), false FROM due
), found AS (
    SELECT contribution.*, asked.published, coalesce(link.id, acked.id) AS link_id, acked.returns_to, acked.is_pinned
    FROM (SELECT id, bool_or(published) AS published FROM asked GROUP BY id ORDER BY id) AS asked
    CROSS JOIN LATERAL (SELECT id, publisher, key FROM hub_contribution WHERE id = asked.id OFFSET 0) AS contribution
    LEFT JOIN LATERAL (
        SELECT id FROM hub_link WHERE %(has_links)s AND contribution_id = asked.id OFFSET 0
    ) AS link ON true
    CROSS JOIN LATERAL (
        SELECT max(id) FILTER (WHERE state = 'live' AND contribution_id IS NULL) AS id,
               (array_agg(golden_id ORDER BY id DESC) FILTER (WHERE state = 'deleted'))[1] AS returns_to,
               bool_or(pinned) FILTER (WHERE state = 'deleted') AS is_pinned
        FROM hub_link
        WHERE %(has_links)s AND link.id IS NULL AND location_id = %(location)s AND domain = %(domain)s
            AND key = contribution.key AND publisher = contribution.publisher
    ) AS acked
)
SELECT row_number() OVER () AS number, id AS contribution_id, publisher, key, published, link_id IS NULL AS is_new,
       coalesce(link_id, nextval('hub_link_id_seq')) AS link_id,
       CASE WHEN is_pinned OR (%(by_key)s AND returns_to IS NOT NULL) THEN (
           SELECT id FROM hub_goldenrecord AS golden
           WHERE id = returns_to AND CASE WHEN is_pinned THEN NOT deleted ELSE NOT ended END AND NOT EXISTS (
               SELECT FROM hub_link
               WHERE golden_id = golden.id AND state = 'live' AND publisher = found.publisher
                   AND publisher = ANY(%(single_link)s::text[])
               OFFSET 0
           )
       ) END AS pinned_to
FROM found
