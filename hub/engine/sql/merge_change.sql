-- If the batch changes a record twice, keep one row of history: from the first value to the last.
ON CONFLICT (batch_id, entity, record_id) DO UPDATE
SET before = excluded.before || change.before, after = change.after || excluded.after
WHERE change.operation = 'update'
