-- The view `loads`.
SELECT id, status, kind, program, description, details ->> 'continuous' AS continuous_load, actor, created_at
FROM hub_load WHERE location_id = {location}
