-- Move the rows of the earlier rounds out of the input.
CREATE TEMP TABLE {moved} ON COMMIT DROP AS
SELECT incoming.*, placed.round
FROM {input} AS incoming
JOIN unnest(%(rows)s::bigint[], %(rounds)s::integer[]) AS placed ("row", round) USING ("row");

DELETE FROM {input} WHERE "row" IN (SELECT "row" FROM {moved});
