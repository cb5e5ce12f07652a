-- Take out of the plan the rows that an earlier attempt objected to. An undo reports them as conflicts.
WITH objected AS (
    DELETE FROM {plan} AS planned
    USING jsonb_to_recordset(%(objections)s)
        AS objection (publisher text, key text, field text, value text, code text, message text)
    WHERE objection.publisher = planned.publisher AND objection.key = planned.sent_key
    RETURNING planned."row", planned.line, objection.*
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, key, publisher, %(level)s, field, value,
       CASE WHEN %(level)s = 'error' THEN code ELSE 'undo_conflict' END, message
FROM objected
