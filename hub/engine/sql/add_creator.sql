-- A restored record names the batch that first created it.
ALTER TABLE {plan} ADD COLUMN created_batch_id bigint
