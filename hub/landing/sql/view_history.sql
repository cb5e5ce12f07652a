-- The view `history`. An update has a row for each field that it changed, and any other operation one row.
SELECT change.batch_id, batch.finished_at AS changed_at, batch.actor, change.entity, change.key, change.operation,
       change.field, change.before, change.after
FROM ({changes}) AS change (batch_id, entity, key, operation, field, before, after)
JOIN hub_batch AS batch ON batch.id = change.batch_id AND batch.location_id = {location}
WHERE 'history' <> ALL (batch.expired)
