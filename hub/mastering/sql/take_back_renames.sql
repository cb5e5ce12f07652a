-- Ask for the records that the undone batch renamed to get their keys back, where those are still free.
INSERT INTO mastering_renames
SELECT %(domain)s, held.golden_id, held.key, change.key
FROM hub_change AS change, LATERAL (
    SELECT * FROM hub_masteredkey
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = change.after ->> 'key' AND is_held OFFSET 0
) AS held
WHERE change.batch_id = %(undone)s AND change.entity = %(domain)s AND change.operation = 'update' AND NOT EXISTS (
    SELECT FROM hub_masteredkey
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = change.key AND is_held OFFSET 0
)
