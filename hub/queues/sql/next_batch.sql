-- The oldest unfinished batch of a queue. A pause does not hold back one that had already started.
SELECT batch.id, now() AS turn_began, pg_postmaster_start_time() AS database_started
FROM (
    SELECT * FROM hub_batch WHERE queue_id = %(queue)s AND status IN ('queued', 'running') ORDER BY id LIMIT 1
) AS batch
JOIN hub_queuegate AS gate USING (queue_id)
WHERE (batch.status = 'running' OR NOT gate.paused) AND batch.id <= coalesce(%(up_to)s, batch.id)
