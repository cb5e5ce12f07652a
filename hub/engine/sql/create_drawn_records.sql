-- Insert the new records. Those that other rows refer to get the ids that were drawn for them.
INSERT INTO {table} (id, location_id, created_batch_id, publisher, fingerprint, {columns})
SELECT coalesce(drawn_id, nextval(%(sequence)s::regclass)), %(location)s, %(batch)s,
       coalesce(publisher, %(publisher)s), fingerprint, {values}
FROM {plan}
LEFT JOIN (SELECT key, id AS drawn_id FROM {drawn} WHERE is_new) AS drawn USING (key)
WHERE operation = 'create'
