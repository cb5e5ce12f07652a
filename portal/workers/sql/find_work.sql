-- What waits for a worker, oldest first: queues with a batch, continuous loads that are due, and django-q2's own queue.
SELECT kind, work.id, location.tenant_id
FROM (
    SELECT 'queue' AS kind, batch.queue_id AS id, batch.location_id, batch.submitted_at AS since
    FROM hub_queuegate AS gate
    CROSS JOIN LATERAL (
        SELECT * FROM hub_batch WHERE queue_id = gate.queue_id AND status IN ('queued', 'running') ORDER BY id LIMIT 1
    ) AS batch
    WHERE (batch.status = 'running' OR NOT gate.paused)
      -- A batch that met a full disk or an absent file store is tried every ten seconds.
      AND (batch.cancel_requested OR NOT batch.progress @> '{{"postponed": true}}' OR batch.started_at < now() - interval '10 s')
    UNION ALL
    SELECT 'continuous load', stream.id, stream.location_id, stream.polled_at + stream.every
    FROM hub_stream AS stream
    JOIN hub_location AS location ON location.id = stream.location_id
    WHERE stream.polled_at + stream.every <= now() AND NOT location.maintenance
      -- While its last batch waits, rows gather for the next one, so that no backlog of batches builds up.
      AND NOT EXISTS (SELECT FROM hub_batch WHERE id = stream.last_batch_id AND status IN ('queued', 'running'))
    UNION ALL
    SELECT 'task', min(id), NULL, min(lock) FROM django_q_ormq WHERE lock < now() HAVING count(*) > 0
) AS work
LEFT JOIN hub_location AS location ON location.id = work.location_id
ORDER BY since
