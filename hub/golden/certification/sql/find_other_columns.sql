-- The columns of the edits that hold values and are no fields.
SELECT DISTINCT name
FROM certify_edits, jsonb_object_keys(jsonb_strip_nulls(cells - %(fields)s::text[] - 'links')) AS name
ORDER BY name LIMIT 30
