-- The contributions of one pass: those that the batch published, and all others. Ids are packed as eight bytes each.
WITH due AS (
    DELETE FROM certify_due WHERE domain = %(domain)s RETURNING link_id
)
SELECT string_agg(int8send(id), '') FILTER (WHERE published), string_agg(int8send(id), '') FILTER (WHERE NOT published)
FROM (
    SELECT id, NOT %(is_undo)s AS published FROM ({touched}) AS touched WHERE operation <> 'delete'
    UNION ALL
    SELECT (SELECT contribution_id FROM hub_link WHERE id = due.link_id), false FROM due
) AS asked
