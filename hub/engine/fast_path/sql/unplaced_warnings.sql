-- The warnings about a record that name no row of the input.
SELECT ctid, publisher, key FROM {faults}
WHERE entity = {entity} AND level = 'warning' AND "row" IS NULL AND key IS NOT NULL
