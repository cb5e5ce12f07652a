-- Reject a rename to a key that another row has, or asks for too.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, incoming."row", incoming.line, incoming.key, incoming.publisher, 'error', 'new_key',
       incoming.new_key, 'key_taken',
       format('Line %%s also uses the key ''%%s''. Choose another, or send the rename by itself first.',
              min(other.line), incoming.new_key)
FROM {input} AS incoming
JOIN (
    SELECT key AS wanted, key, line, publisher FROM {input}
    UNION ALL
    SELECT new_key, key, line, publisher FROM {input} WHERE new_key IS NOT NULL
) AS other ON other.wanted = incoming.new_key AND other.key <> incoming.key AND {same_publisher}
GROUP BY incoming."row", incoming.line, incoming.key, incoming.publisher, incoming.new_key
