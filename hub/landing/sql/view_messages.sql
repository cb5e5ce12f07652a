-- The view `messages`.
SELECT batch_id, position, level, entity, key, sheet, line, "column", value, code, message
FROM hub_message WHERE location_id = {location}
