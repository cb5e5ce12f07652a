-- Take the rows that would close a circle out of the plan, and report them.
WITH closing AS (
    DELETE FROM {plan} AS planned
    USING unnest(%(rows)s::bigint[], %(messages)s::text[]) AS circle ("row", message)
    WHERE planned."row" = circle."row"
    RETURNING planned."row", line, sent_key, publisher, message
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, sent_key, publisher, %(level)s, %(field)s, sent_key, %(code)s, message FROM closing
