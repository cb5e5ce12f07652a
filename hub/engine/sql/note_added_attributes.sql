-- Note in the history the values that a returning record did not have before. Otherwise its past would show them.
UPDATE hub_change AS change
SET before = added.before
FROM (
    SELECT back.id, jsonb_object_agg('attributes.' || gained, NULL::text) AS before
    FROM {returning} AS back
    JOIN {plan} AS planned ON planned.id = back.id AND planned.operation = 'restore'
    CROSS JOIN jsonb_object_keys(planned.attributes) AS gained
    WHERE NOT back.stored ? ('attributes.' || gained)
    GROUP BY back.id
) AS added
WHERE change.batch_id = %(batch)s AND change.entity = %(entity)s AND change.record_id = added.id
