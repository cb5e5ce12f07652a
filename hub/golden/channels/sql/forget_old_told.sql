-- Forget told values that were acked longer ago than the echo window, and that these requests replace. Otherwise they
-- would pile up for a publisher that never publishes back.
WITH old AS MATERIALIZED (
    SELECT DISTINCT ON (earlier.id) earlier.id,
           nullif(earlier.told - ARRAY(SELECT jsonb_object_keys(acked.told)), '{{}}') AS told
    FROM unnest(%(ids)s::bigint[]) AS given (id),
    LATERAL (SELECT * FROM hub_request WHERE id = given.id OFFSET 0) AS acked,
    LATERAL (SELECT * FROM hub_request WHERE link_id = acked.link_id OFFSET 0) AS earlier
    WHERE acked.location_id = %(location)s AND acked.publisher = %(publisher)s AND acked.state = 'acked'
        AND earlier.id < acked.id AND earlier.told IS NOT NULL AND earlier.acked_at < now() - %(window)s
    ORDER BY earlier.id, acked.id DESC
), emptied AS (
    DELETE FROM hub_request WHERE id = ANY(ARRAY(SELECT id FROM old WHERE told IS NULL))
)
UPDATE hub_request AS request SET told = old.told
FROM old WHERE old.id = request.id AND request.id = ANY(ARRAY(SELECT id FROM old WHERE told IS NOT NULL))
