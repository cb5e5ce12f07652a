-- A batch's updates and deletes, with keys in place of the ids that they refer to. A delete keeps its numbers as text.
SELECT entity, record_id AS id, key, operation, publisher,
       ({before} || CASE WHEN operation = 'delete' THEN jsonb_build_object({numbers}) ELSE '{{}}' END)::text AS before,
       ({after})::text AS after
FROM hub_change AS change
WHERE batch_id = {batch} AND entity = {entity} AND operation <> 'restore' AND record_id {among}
