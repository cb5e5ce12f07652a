-- Set these for the transaction, and give what they were.
SELECT jsonb_object_agg(key, earlier) FILTER (WHERE set_config(key, value, true) IS NOT NULL)
FROM (SELECT *, current_setting(key) AS earlier FROM jsonb_each_text(%(settings)s) OFFSET 0) AS setting
