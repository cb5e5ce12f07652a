-- Reject the planned rows that break a rule, unless that follows from a fault that is already reported.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, code, value, message)
SELECT %(entity)s, planned."row", planned.line, planned.sent_key, planned.publisher, 'error',
       fault ->> 0, fault ->> 1, fault ->> 2, fault ->> 3
FROM {plan} AS planned
LEFT JOIN (
    SELECT "row", array_agg(field) AS fields, bool_or(field IS NULL) AS is_unreadable
    FROM {faults} WHERE entity = %(entity)s AND level = 'error' AND code <> 'conflicting_repeat' GROUP BY "row"
) AS reported USING ("row")
CROSS JOIN unnest(planned.broken) AS fault
WHERE planned.broken IS NOT NULL AND fault IS NOT NULL
  AND (reported.is_unreadable OR fault ->> 0 = ANY (reported.fields)) IS NOT TRUE
  AND (planned.sent_key IS NOT NULL OR fault ->> 1 <> 'missing_value')
