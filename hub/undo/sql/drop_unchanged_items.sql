-- Take out of this batch's updates each value that ends as it began.
UPDATE hub_change SET (before, after) = (
    SELECT coalesce(jsonb_object_agg(item, value), '{{}}'), coalesce(jsonb_object_agg(item, after -> item), '{{}}')
    FROM jsonb_each(before) AS earlier (item, value)
    WHERE value <> after -> item
)
WHERE batch_id = %(batch)s AND entity = %(history)s AND operation = 'update'
