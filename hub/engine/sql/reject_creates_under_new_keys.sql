-- Reject a row that would create a record under the key that another row renames to. It probably means the
-- renamed record, and once applied it would be a duplicate that blocks the rename.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, incoming."row", incoming.line, incoming.key, incoming.publisher, 'error', 'key',
       incoming.key, 'key_taken',
       format('Line %%s renames another record to ''%%s''. Make these one row, or choose another key.',
              min(other.line), incoming.key)
FROM {input} AS incoming
JOIN {input} AS other ON other.new_key = incoming.key AND {same_publisher}
{find_stored}
WHERE stored.id IS NULL AND incoming.new_key IS NULL AND incoming.operation IS DISTINCT FROM 'delete'
GROUP BY incoming."row", incoming.line, incoming.key, incoming.publisher
