-- A record that the batch has updated and then deletes is kept as it was before both.
ON CONFLICT (batch_id, entity, record_id) DO UPDATE
SET operation = 'delete', before = excluded.before || coalesce(change.before, '{{}}'), after = NULL
