-- Bring waiting rows back into the input. If the input has a sound row with the same key, the waiting row fills the
-- cells that this one leaves out. Otherwise it is added, once nothing that it waits for is in quarantine. Gives the
-- number added, their columns, and the number of deletes of records that existed only as a waiting row.
WITH sent AS (
    SELECT DISTINCT ON (key) key, "row", operation FROM {input} AS incoming
    WHERE NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND entity = %(entity)s AND level = 'error')
    ORDER BY key, "row"
), due AS MATERIALIZED (
    SELECT waiting.id, waiting.key, waiting.cells, sent."row" AS sent_row, sent.operation = 'delete' AS is_deleted
    FROM hub_waitingrow AS waiting
    LEFT JOIN sent USING (key)
    WHERE waiting.location_id = %(location)s AND waiting.entity = %(entity)s AND waiting.until IS NULL
        AND (sent.key IS NOT NULL OR (
            (SELECT bool_or(golden_id IS NULL AND state = 'live') FROM hub_link WHERE id = ANY (link_ids)) IS NOT TRUE
            AND waiting.key NOT IN (SELECT key FROM {input} WHERE key IS NOT NULL)
        ))
), waited AS (
    SELECT due.id, due.key AS waiting_key, due.sent_row, due.is_deleted, cell.*
    FROM due, jsonb_populate_record(NULL::{input}, due.cells) AS cell
), closed AS (
    UPDATE hub_waitingrow SET until = %(batch)s WHERE id = ANY (ARRAY(SELECT id FROM due))
), laid AS (
    UPDATE {input} AS incoming
    SET {beneath} attributes = waited.attributes || coalesce(incoming.attributes, '{{}}'),
        new_key = coalesce(incoming.new_key, waited.new_key)
    FROM waited WHERE waited.sent_row = incoming."row" AND waited.is_deleted IS NOT TRUE
), deleted AS (
    DELETE FROM {input} WHERE "row" IN (
        SELECT sent_row FROM due
        WHERE is_deleted AND NOT EXISTS (SELECT FROM {table} AS stored WHERE {owned} AND stored.key = due.key OFFSET 0)
    )
    RETURNING 1
), added AS (
    -- Their numbers are past those of any part of the input.
    INSERT INTO {input} ("row", key, {columns} attributes, new_key, publisher)
    SELECT (1::bigint << 62) + id, waiting_key, {columns} attributes, new_key, publisher FROM waited WHERE sent_row IS NULL
    RETURNING 1
)
SELECT (SELECT count(*) FROM added),
       ARRAY(SELECT DISTINCT jsonb_object_keys(cells || (cells -> 'attributes')) FROM due),
       (SELECT count(*) FROM deleted)
