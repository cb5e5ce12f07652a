-- Remove these items from the values of the returning records, where the feed itself had written them.
UPDATE {returning} AS back
SET kept = kept - ARRAY(
    SELECT dropped.item
    FROM unnest(%(items)s::text[]) AS dropped (item),
         (SELECT back.id, (back.stored ->> 'created_batch_id')::bigint AS created_batch_id) AS record
    WHERE back.stored ? dropped.item AND {wrote_it}
)
