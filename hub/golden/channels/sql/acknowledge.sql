-- Take requests off the channel. Earlier updates of the same record go too, because applying one of them afterwards
-- would bring back older values.
WITH given AS MATERIALIZED (
    SELECT request.*
    FROM unnest(%(ids)s::bigint[]) AS given (id),
    LATERAL (SELECT * FROM hub_request WHERE id = given.id OFFSET 0) AS request
    WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = %(publisher)s
        AND read_at IS NOT NULL AND (acked_at IS NULL OR state = 'parked') AND state <> 'unread'
), acked AS (
    UPDATE hub_request SET state = 'acked', acked_at = clock_timestamp(), sent = NULL, error = NULL
    WHERE id = ANY(ARRAY(
        SELECT id FROM given
        UNION ALL
        SELECT earlier.id
        FROM given, LATERAL (SELECT * FROM hub_request WHERE link_id = given.link_id OFFSET 0) AS earlier
        WHERE earlier.id < given.id AND earlier.state = 'read' AND earlier.operation = 'update'
            AND given.operation <> 'reject'
    ))
)
SELECT count(DISTINCT id) FROM given
