-- A batch has one change for each record, from its first value to its last.
ON CONFLICT (batch_id, entity, record_id) DO UPDATE
SET before = excluded.before || change.before, after = change.after || excluded.after
WHERE change.operation = 'update'
