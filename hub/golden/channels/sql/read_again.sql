-- A page of requests that were read before. One that a batch has only just added is left for the next read.
SELECT id, operation, changed, told, sent
FROM (SELECT *, bool_and(state = 'read') OVER (ORDER BY id) AS follows_no_unread FROM ({page}) AS page) AS page
WHERE follows_no_unread
ORDER BY id
