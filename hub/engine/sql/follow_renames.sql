-- Give the rows that follow a rename, and use its new key, the key that is still stored.
UPDATE {input} AS incoming
SET key = renaming.key
FROM (
    SELECT incoming.* FROM {input} AS incoming {find_holder}
    WHERE incoming.new_key IS NOT NULL AND holder.id IS NULL
      AND NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND level = 'error')
) AS renaming
WHERE incoming.key = renaming.new_key AND {same_publisher} AND incoming."row" > renaming."row"
