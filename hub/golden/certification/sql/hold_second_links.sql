-- Take these links off their golden record and into quarantine. Each remembers where it belongs.
UPDATE hub_link AS link
SET golden_id = NULL,
    reason = coalesce(reason, '{{}}') || jsonb_build_object('waits_for', coalesce(
        (SELECT request.golden_id FROM hub_request AS request WHERE id = (link.reason ->> 'request')::bigint
            AND link.golden_id = (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = request.golden_id)),
        link.golden_id
    )),
    cause = coalesce(cause, 'multiple_links'),
    message = coalesce(message, %(message)s),
    candidates = CASE WHEN cause IS NULL THEN '[{{"belongs": true}}]'::jsonb END,
    candidate_ids = CASE WHEN cause IS NULL THEN ARRAY[link.golden_id] END
WHERE id = ANY(%(ids)s::bigint[])
