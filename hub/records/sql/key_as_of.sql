-- A record's key after a batch: each change notes the key before it, so this is the key in the next change. `|| ''` and
-- `+ 0` keep the planner from using any index but the one on record_id.
coalesce(
    (SELECT key FROM hub_change AS next
     WHERE next.record_id = {id} AND next.entity || '' = {entity} AND next.batch_id + 0 > {batch}
     ORDER BY next.batch_id + 0 LIMIT 1),
    {key}
)
