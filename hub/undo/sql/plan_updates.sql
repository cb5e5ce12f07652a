-- Each updated record, with the values that go back.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT stored.id AS "row", NULL::bigint AS line, {publisher} AS publisher, stored.key AS sent_key, stored.id,
       'update' AS operation, stored.created_batch_id, hub_attributes(stored.attributes, earlier.before) AS attributes,
       {columns}, NULL::bigint AS fingerprint
FROM (SELECT id, jsonb_object_agg(item, possible) AS before FROM {values} WHERE goes_back GROUP BY id) AS earlier
JOIN {table} AS stored ON stored.id = earlier.id AND stored.id = ANY (ARRAY(SELECT id FROM {values}))
CROSS JOIN jsonb_populate_record(stored, earlier.before) AS record
