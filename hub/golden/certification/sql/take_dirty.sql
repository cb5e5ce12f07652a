-- The golden records that this pass derives.
CREATE TEMP TABLE certify_goldens ON COMMIT DROP AS
WITH dirty AS (DELETE FROM certify_dirty WHERE domain = %(domain)s RETURNING *)
SELECT golden_id AS id, bool_or(regrouped) AS regrouped, bool_or(shrunk) AS shrunk, bool_and(is_chosen) AS is_chosen
FROM dirty
GROUP BY golden_id
ORDER BY golden_id
