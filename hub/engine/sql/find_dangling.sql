-- The ids in a reference that no record has.
CREATE TEMP TABLE batch_dangling ON COMMIT DROP AS
SELECT referrer.id, referrer.key, listed.id AS target
FROM {table} AS referrer, unnest({ids}) AS listed (id)
WHERE {among} AND (SELECT true FROM {targets} AS target WHERE target.id = listed.id) IS NULL
