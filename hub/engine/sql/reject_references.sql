-- Reject the rows that name a record which is unknown, or whose own row is rejected.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, incoming."row", incoming.line, incoming.key, incoming.publisher, 'error', %(field)s, item.key,
       CASE WHEN item.rejected THEN 'rejected_reference' ELSE 'unknown_reference' END,
       CASE WHEN item.rejected
           THEN format('The %%s ''%%s'' is itself rejected, on its line %%s. Correct that row, and send both again.',
                       %(target)s, item.key, item.line)
           WHEN %(is_list)s AND item.key LIKE '%%,%%'
           THEN format('The %%s ''%%s'' is unknown. If these are several, separate them with '';''.', %(target)s, item.key)
           WHEN %(to_domain)s
           THEN format('The %%s ''%%s'' is unknown. Check the key, or name it as PUBLISHER:KEY or hub:ID.', %(target)s, item.key)
           ELSE format('The %%s ''%%s'' is unknown. Check the key and its letter case, or add that %%1$s first.',
                       %(target)s, item.key)
       END
FROM {resolved} AS resolved
JOIN {input} AS incoming ON {sent} = resolved.sent
CROSS JOIN jsonb_to_recordset(resolved.unusable) AS item (key text, line bigint, rejected boolean)
WHERE resolved.unusable IS NOT NULL AND EXISTS (SELECT FROM {resolved} WHERE unusable IS NOT NULL)
ORDER BY incoming."row", item.key COLLATE "C"
