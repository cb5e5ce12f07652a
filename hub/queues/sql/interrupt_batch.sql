-- Cancels the statement that a running batch is in. Its transaction is the one that began at started_at.
SELECT pg_cancel_backend(session.pid)
FROM hub_batch AS batch
JOIN pg_stat_activity AS session ON session.xact_start = batch.started_at
WHERE batch.id = %(batch)s AND session.datname = current_database() AND session.usename = current_user
