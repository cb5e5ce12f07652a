-- The records that stay and have a parent which was to be deleted, and all the records above those.
CREATE TEMP TABLE batch_staying ON COMMIT DROP AS
WITH RECURSIVE staying AS (
    SELECT child.id
    FROM (SELECT id, {parents} AS parent FROM {table} AS referrer WHERE {owned}) AS child
    WHERE child.parent IN ({deleted}) AND NOT EXISTS (SELECT FROM ({deleted}) AS going WHERE going.id = child.id)
    UNION
    SELECT parent
    FROM staying, LATERAL (SELECT {parents} AS parent FROM {table} AS referrer WHERE id = staying.id OFFSET 0) AS above
)
TABLE staying
