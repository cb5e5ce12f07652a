-- Forget the values in some of a batch's changes. A record that the batch deleted for good loses all of its changes.
-- Any other keeps which batch wrote which field, and its former keys: feeds and references depend on those.
WITH chunk AS MATERIALIZED (
    SELECT entity, record_id, operation = 'delete' AND NOT EXISTS (
        SELECT FROM hub_change AS later
        WHERE later.record_id = change.record_id AND (later.entity = change.entity AND later.batch_id > %(batch)s) IS TRUE
        OFFSET 0
    ) AS is_gone
    FROM hub_change AS change
    WHERE batch_id = %(batch)s AND (entity, record_id) > (%(name)s, %(id)s)
    ORDER BY entity, record_id LIMIT %(size)s
), own AS MATERIALIZED (
    SELECT found.place, chunk.is_gone
    FROM chunk, LATERAL (
        SELECT ctid AS place FROM hub_change
        WHERE record_id = chunk.record_id AND (entity = chunk.entity AND (is_gone OR batch_id = %(batch)s)) IS TRUE
        OFFSET 0
    ) AS found
), deleted AS (
    DELETE FROM hub_change WHERE ctid = ANY (ARRAY(SELECT place FROM own WHERE is_gone))
), emptied AS (
    UPDATE hub_change SET before = hub_without_values(before), after = hub_without_values(after)
    WHERE ctid = ANY (ARRAY(SELECT place FROM own WHERE NOT is_gone))
)
SELECT entity, record_id FROM chunk ORDER BY entity DESC, record_id DESC LIMIT 1
