-- Take out of the values that return those items that the feed wrote itself.
UPDATE {returning} AS back
SET kept = kept - ARRAY(
    SELECT dropped.item
    FROM unnest(%(items)s::text[]) AS dropped (item),
         (SELECT back.id, (back.stored ->> 'created_batch_id')::bigint AS created_batch_id) AS record
    WHERE back.stored ? dropped.item AND {wrote_it}
)
