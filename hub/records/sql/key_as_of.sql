-- A record's key after a batch. Each change notes the key that it found.
-- The sums leave the planner no index but that of the record.
coalesce(
    (SELECT key FROM hub_change AS next
     WHERE next.record_id = {id} AND next.entity || '' = {entity} AND next.batch_id + 0 > {batch}
     ORDER BY next.batch_id + 0 LIMIT 1),
    {key}
)
