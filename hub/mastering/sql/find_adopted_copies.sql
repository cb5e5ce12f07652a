-- The contributions of `hub` that only copy what a publisher had written before mastering, where this batch has deleted
-- that publisher's. Both date from the same batch, and each change of the copy was also a change of the original.
CREATE TEMP TABLE mastering_copies ON COMMIT DROP AS
SELECT copy.id, 'delete' AS operation, 'hub' AS publisher
FROM hub_change AS gone
CROSS JOIN LATERAL (
    SELECT id FROM hub_contribution
    WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = 'hub' AND key = gone.key
        AND created_batch_id = (gone.before ->> 'created_batch_id')::bigint
    OFFSET 0
) AS copy
WHERE gone.batch_id = %(batch)s AND gone.entity = %(history)s AND gone.operation = 'delete'
    AND (
        SELECT bool_or(reason ? 'adopted') FROM hub_link
        WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = gone.before ->> 'publisher' AND key = gone.key
    )
    AND ARRAY(SELECT batch_id FROM hub_change WHERE record_id = copy.id AND entity = %(history)s AND operation = 'update')
        <@ ARRAY(SELECT batch_id FROM hub_change WHERE record_id = gone.record_id AND entity = %(history)s)
