-- What waits for a worker, oldest first: queues with a batch, what is due by the clock, endpoints with a backlog,
-- and django-q2's own queue.
WITH RECURSIVE oldest AS (
    -- Each step jumps to the next queue in the index, so neither idle queues nor long backlogs cost anything.
    (SELECT * FROM hub_batch WHERE status IN ('queued', 'running') ORDER BY queue_id, id LIMIT 1)
    UNION ALL
    SELECT batch.* FROM oldest, LATERAL (
        SELECT * FROM hub_batch WHERE queue_id > oldest.queue_id AND status IN ('queued', 'running') ORDER BY queue_id, id LIMIT 1
    ) AS batch
)
SELECT kind, work.id, (SELECT tenant_id FROM hub_location WHERE id = work.location_id)
FROM (
    SELECT 'queue' AS kind, batch.queue_id AS id, batch.location_id, batch.submitted_at AS since
    FROM oldest AS batch
    WHERE (batch.status = 'running' OR NOT (SELECT paused FROM hub_queuegate WHERE queue_id = batch.queue_id))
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
    SELECT 'feed', feed.id, feed.location_id, feed.look_at
    FROM uploads_feedstate AS feed
    JOIN hub_location AS location ON location.id = feed.location_id
    WHERE feed.look_at <= now() AND NOT location.maintenance
    UNION ALL
    SELECT 'export', id, location_id, due_at FROM uploads_exportstate WHERE due_at <= now()
    UNION ALL
    SELECT 'endpoint', endpoint.id, endpoint.location_id, endpoint.due_at
    FROM uploads_endpoint AS endpoint
    JOIN uploads_secret AS secret USING (location_id, name)
    -- Each ORDER BY keeps the planner to the index of what waits, whatever the statistics say.
    WHERE endpoint.due_at <= now() AND coalesce(
        (SELECT id FROM uploads_delivery WHERE endpoint_id = endpoint.id AND ended_at IS NULL ORDER BY id LIMIT 1),
        (
            SELECT request.id FROM hub_initialload AS opened, LATERAL (
                SELECT id FROM hub_request
                WHERE (location_id, domain) = (endpoint.location_id, endpoint.domain)
                    AND publisher BETWEEN endpoint.publisher AND endpoint.publisher AND state IN ('unread', 'read')
                ORDER BY publisher, id LIMIT 1
            ) AS request
            WHERE (opened.location_id, opened.domain, opened.publisher)
                    = (endpoint.location_id, endpoint.domain, endpoint.publisher)
                AND opened.finished_at IS NOT NULL
        )
    ) IS NOT NULL
    UNION ALL
    SELECT 'task', min(id), NULL, min(lock) FROM django_q_ormq WHERE lock < now() HAVING count(*) > 0
) AS work
ORDER BY since
