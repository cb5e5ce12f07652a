-- Plan a restore for each new row that stands for a deleted record. The row's values go over that record's.
UPDATE {plan} AS planned
SET id = back.id, created_batch_id = earlier.created_batch_id,
    publisher = coalesce(planned.publisher, %(publisher)s, earlier.publisher),
    attributes = jsonb_strip_nulls(
        hub_attributes(NULL, back.kept) || coalesce(incoming.attributes, '{{}}') || planned.attributes
    ),
    {assignments}
FROM {returning} AS back
JOIN {input} AS incoming ON incoming.key = back.key
CROSS JOIN jsonb_populate_record(NULL::{table}, back.kept) AS earlier
WHERE planned."row" = incoming."row" AND planned.operation = 'create'
