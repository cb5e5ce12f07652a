-- Whether the last batch that wrote this item of `record`, or else created the record, was one of the feed's.
coalesce((
    SELECT max(batch_id) FROM hub_change
    WHERE record_id = record.id AND entity = %(history)s AND operation <> 'delete' AND before ? {item}
      AND batch_id <> ALL (%(conversions)s::bigint[])
), record.created_batch_id) = ANY (%(own)s::bigint[])
