-- The links that once had the key which a cleaned contribution refers to.
SELECT link.id, link.publisher, link.key, link.state, link.golden_id, change.batch_id AS renamed_in
FROM hub_change AS change,
LATERAL (SELECT * FROM hub_link WHERE contribution_id = change.record_id OFFSET 0) AS link
WHERE change.key = cleaned.values ->> %(field)s AND change.before ? 'key' AND change.operation = 'update'
    AND change.location_id = %(location)s AND change.entity = %(target)s
OFFSET 0
