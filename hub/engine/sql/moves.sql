-- The records that this batch has moved, each with the site that it left.
SELECT record_id AS id, (before ->> 'site_id')::bigint AS former_site
FROM hub_change
WHERE batch_id = %(batch)s AND entity = {history} AND operation = 'update' AND before ? 'site_id'
