-- The planned rows as hooks see them: the record before and after, creates first.
CREATE TEMP TABLE {hooked} ON COMMIT DROP AS
SELECT planned."row", planned.line, planned.publisher, planned.sent_key,
       (SELECT (SELECT row_to_json(old) FROM (SELECT {old}) AS old)::text FROM {table} AS stored WHERE id = planned.id)
           AS old,
       CASE WHEN planned.operation <> 'delete' THEN (SELECT row_to_json(new) FROM (SELECT {new}) AS new)::text END AS new
FROM {plan} AS planned
WHERE planned.operation = ANY (%(operations)s)
ORDER BY planned.operation, planned."row"
