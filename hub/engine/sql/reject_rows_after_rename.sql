-- Reject a row for a key that an earlier row has renamed: it would be folded into the renamed record.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, key, publisher, 'error', 'key', key, 'key_renamed',
       format('An earlier row renames ''%%s''. Use the new key, or send this row in a later load.', key)
FROM {input} AS incoming
WHERE EXISTS (
    SELECT FROM {input} AS renaming
    WHERE renaming.key = incoming.key AND {same_publisher} AND renaming."row" < incoming."row"
      AND renaming.new_key IS NOT NULL AND renaming.new_key IS DISTINCT FROM incoming.new_key
)
