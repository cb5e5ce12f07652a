-- The view `batches`.
SELECT id, load_id, job, status, counts, messages_total, preview, actor, submitted_at, started_at, finished_at
FROM hub_batch WHERE location_id = {location}
