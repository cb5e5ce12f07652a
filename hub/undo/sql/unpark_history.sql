-- Remove from this batch's history the tabs that park_keys.sql added to keys.
UPDATE hub_change SET key = rtrim(key, E'\t'), before = before || jsonb_build_object('key', rtrim(key, E'\t'))
WHERE batch_id = %(batch)s AND entity = %(history)s AND right(key, 1) = E'\t'
