-- Records as they stood after a batch: today's, with each later change taken back.
SELECT (state.record).*
FROM (
    SELECT later.first_operation, jsonb_populate_record(
        today.record,
        later.before || jsonb_build_object(
            'id', later.record_id, 'attributes', hub_attributes((today.record).attributes, later.before)
        )
    ) AS record
    FROM (SELECT id, stored AS record FROM {table} AS stored WHERE {owned} AND id {among}) AS today
    FULL JOIN (
        SELECT record_id, (array_agg(operation ORDER BY batch_id))[1] AS first_operation,
               hub_merged(before ORDER BY batch_id DESC) AS before
        FROM hub_change
        WHERE location_id = {location} AND entity = {entity} AND {batch_id} > {batch} AND record_id {among}
        GROUP BY record_id
    ) AS later ON later.record_id = today.id
    OFFSET 0
) AS state
WHERE (state.record).created_batch_id <= {batch} AND state.first_operation IS DISTINCT FROM 'restore'
