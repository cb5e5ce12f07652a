-- Insert the new records. Each names this batch, which is all the history that a create needs.
INSERT INTO {table} (location_id, created_batch_id, publisher, fingerprint, {columns})
SELECT %(location)s, %(batch)s, coalesce(publisher, %(publisher)s), fingerprint, {values}
FROM {plan}
WHERE operation = 'create'
