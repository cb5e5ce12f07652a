-- A record's key after a batch. Each change notes the key that it found.
coalesce(
    (SELECT key FROM hub_change AS next
     WHERE next.record_id = {id} AND next.entity = {entity} AND next.batch_id > {batch} ORDER BY next.batch_id + 0 LIMIT 1),
    {key}
)
