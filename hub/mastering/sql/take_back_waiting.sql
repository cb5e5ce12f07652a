-- Undo for waiting rows: drop those that the undone batch set aside, and let those that it loaded or replaced wait
-- again.
UPDATE hub_waitingrow SET until = %(batch)s
WHERE location_id = %(location)s AND entity = %(entity)s AND until IS NULL AND since = %(undone)s;

INSERT INTO hub_waitingrow (location_id, entity, key, cells, link_ids, since)
SELECT location_id, entity, key, cells, link_ids, %(batch)s
FROM hub_waitingrow AS earlier
WHERE until = %(undone)s AND entity = %(entity)s AND since <> %(undone)s
    AND NOT EXISTS (SELECT FROM hub_waitingrow WHERE entity = earlier.entity AND key = earlier.key
        AND location_id = earlier.location_id AND until IS NULL)
    -- A row whose target has been settled since would only be loaded again.
    AND (SELECT bool_or(golden_id IS NULL AND state = 'live') FROM hub_link WHERE id = ANY (link_ids))
