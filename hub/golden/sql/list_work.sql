-- The contributions of one pass, numbered, each with its link or the id that its link is to have.
CREATE TEMP TABLE certify_work ON COMMIT DROP AS
WITH due AS (
    DELETE FROM certify_due WHERE domain = %(domain)s RETURNING link_id
), asked AS (
    SELECT id, NOT %(is_undo)s AS published FROM ({touched}) AS touched WHERE operation <> 'delete'
    UNION ALL
    SELECT (SELECT contribution_id FROM hub_link WHERE id = due.link_id), false FROM due
), found AS (
    SELECT contribution.*, asked.published, coalesce(link.id, acked.id) AS link_id, acked.pinned_to
    FROM (SELECT id, bool_or(published) AS published FROM asked GROUP BY id ORDER BY id) AS asked
    CROSS JOIN LATERAL (SELECT id, publisher, key FROM hub_contribution WHERE id = asked.id OFFSET 0) AS contribution
    LEFT JOIN LATERAL (
        SELECT id FROM hub_link WHERE %(has_links)s AND contribution_id = asked.id OFFSET 0
    ) AS link ON true
    CROSS JOIN LATERAL (
        SELECT max(id) FILTER (WHERE state = 'live' AND contribution_id IS NULL) AS id,
               (array_agg(golden_id ORDER BY id DESC) FILTER (WHERE pinned AND state = 'deleted'))[1] AS pinned_to
        FROM hub_link
        WHERE %(has_links)s AND link.id IS NULL AND location_id = %(location)s AND domain = %(domain)s
            AND key = contribution.key AND publisher = contribution.publisher
    ) AS acked
)
SELECT row_number() OVER () AS number, id AS contribution_id, publisher, key, published, link_id IS NULL AS is_new,
       coalesce(link_id, nextval('hub_link_id_seq')) AS link_id,
       (SELECT id FROM hub_goldenrecord WHERE id = pinned_to AND NOT deleted) AS pinned_to
FROM found
