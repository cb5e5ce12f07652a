-- Give a page of requests. Those that were unread get their present content stored, so that it no longer changes.
WITH page AS MATERIALIZED ({page}), marked AS (
    UPDATE hub_request AS unread
    SET state = 'read', read_at = statement_timestamp(), (told, sent) = (SELECT told, sent FROM ({rendered}) AS rendered)
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM page WHERE state = 'unread'))
    RETURNING id, operation, changed, told, sent
)
TABLE marked
UNION ALL
SELECT id, operation, changed, told, sent FROM page WHERE state = 'read'
ORDER BY id
