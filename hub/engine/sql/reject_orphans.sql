-- Reject the rows that refer to a record which is not going to be created.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, planned."row", planned.line, planned.sent_key, planned.publisher, 'error', reference.field, lost.key,
       'rejected_reference',
       format('The %%s ''%%s'' is itself rejected, on its line %%s. Correct that row, and send both again.',
              %(entity)s, lost.key, lost.line)
FROM {plan} AS planned
CROSS JOIN LATERAL (VALUES {named}) AS reference (field, ids)
CROSS JOIN unnest(reference.ids) AS parent (id)
JOIN (
    SELECT drawn.id, drawn.key, min(own.line) AS line
    FROM {drawn} AS drawn
    LEFT JOIN (
        SELECT key, line FROM {faults} WHERE entity = %(entity)s AND level = 'error' UNION ALL SELECT key, line FROM {plan}
    ) AS own USING (key)
    WHERE drawn.id = ANY (%(lost)s::bigint[])
    GROUP BY drawn.id, drawn.key
) AS lost ON lost.id = parent.id
WHERE planned.operation <> 'delete'
