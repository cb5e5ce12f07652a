-- Insert deleted records again, as they were.
WITH restored AS (
    INSERT INTO {table} (id, location_id, created_batch_id, publisher, {columns})
    SELECT id, %(location)s, created_batch_id, publisher, {values} FROM {plan} WHERE operation = 'restore'
    RETURNING id, key, publisher
)
INSERT INTO hub_change (location_id, batch_id, entity, record_id, key, operation, publisher)
SELECT %(location)s, %(batch)s, %(entity)s, id, key, 'restore', publisher FROM restored
