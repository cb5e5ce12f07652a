-- The ids below a record, at any depth. No index leads from a parent to its children, so one scan gathers them all
-- in a JSON object, in which each step of the recursion finds its parent by binary search.
WITH RECURSIVE children AS MATERIALIZED (
    SELECT jsonb_object_agg(parent, ids) AS of_parent
    FROM (SELECT parent, array_agg(id) AS ids FROM ({references}) AS reference WHERE parent IS NOT NULL GROUP BY parent) AS grouped
), below AS (
    SELECT %(top)s::bigint AS id
    UNION
    SELECT jsonb_array_elements((SELECT of_parent FROM children) -> id::text)::bigint FROM below
)
SELECT ARRAY(SELECT id FROM below WHERE id <> %(top)s)
