-- The ids of records that are referred to before they are written. `is_new` is false for a renamed record.
CREATE TEMP TABLE IF NOT EXISTS {drawn} (key text COLLATE "C", id bigint, is_new boolean) ON COMMIT DROP
