-- The names of these records' attributes.
SELECT DISTINCT jsonb_object_keys(attributes) AS name FROM {table} AS stored WHERE {among} ORDER BY name
