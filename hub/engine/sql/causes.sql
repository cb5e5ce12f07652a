-- Count the messages of each cause, errors first.
SELECT level, entity, code, count(*) AS count
FROM {faults}
GROUP BY level, entity, code
ORDER BY array_position(ARRAY['error', 'warning', 'info'], level), count(*) DESC, entity, code
