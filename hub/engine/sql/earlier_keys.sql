-- The keys of all records that this batch did not create.
SELECT key, {sender}, {loose}, 'key' FROM {table} AS stored WHERE {owned} AND created_batch_id <> %(batch)s
