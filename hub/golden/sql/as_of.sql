-- Rows of hub_link or hub_goldenrecord as they stood after a batch.
SELECT version.*
FROM {table} AS present
LEFT JOIN LATERAL (
    SELECT "row" FROM hub_superseded WHERE record_id = present.id AND kind = {kind} AND until > {batch} ORDER BY until LIMIT 1
) AS past ON true
CROSS JOIN jsonb_populate_record(present, coalesce(past.row, '{{}}')) AS version
WHERE present.location_id = {location} AND present.domain = {domain} AND present.first_batch <= {batch}
