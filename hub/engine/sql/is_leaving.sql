-- Whether a sound row of the batch deletes the referrer, or points it at a record that is not being deleted.
referrer.key IN (
    SELECT incoming.key FROM {theirs} AS incoming {find_target}
    WHERE NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND entity = {entity} AND level = 'error')
      AND (incoming.operation = 'delete' OR (
          {sent} NOT IN (SELECT sent_key FROM {plan})
          AND (target.id IS NOT NULL OR {sent} IN (SELECT key FROM {input}))
      ))
)
