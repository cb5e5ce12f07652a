-- Give the plan a column for the batch that first created a record, which a restored record keeps.
ALTER TABLE {plan} ADD COLUMN created_batch_id bigint
