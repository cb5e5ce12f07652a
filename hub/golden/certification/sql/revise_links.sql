-- Write the links that differ. A publisher's own change becomes a new claim, and an echo does not. A value that was
-- only cleaned or resolved anew replaces the one in its claim, which keeps its batch.
UPDATE hub_link AS link
SET (contribution_id, key, state, "values", unsure, cause, message, candidates, candidate_ids) = (
        revised.contribution_id, revised.key, 'live', revised.values, revised.unsure, revised.cause, revised.message,
        NULL, NULL
    ),
    claims = CASE WHEN revised.values = link.values OR (link.claims IS NULL AND NOT revised.is_change) THEN link.claims
        ELSE (
        SELECT jsonb_strip_nulls(held.claims || coalesce(jsonb_object_agg(field, CASE
            WHEN is_default AND earlier IS NULL THEN jsonb_build_array(0, later)
            WHEN change.is_change THEN jsonb_build_array(%(batch)s, later)
            WHEN later IS NOT NULL THEN jsonb_build_array(coalesce(held.claims -> field -> 0,
                to_jsonb(link.first_batch)), later)
        END) FILTER (WHERE CASE
            WHEN change.is_change THEN echoes IS NULL ELSE held.claims -> field ->> 1 IS NOT DISTINCT FROM earlier
        END), '{{}}'))
        FROM hub_all_claims(link) AS held (claims)
        LEFT JOIN certify_changes AS change ON change.link_id = link.id
        GROUP BY held.claims
    ) END
FROM certify_revised AS revised
WHERE revised.link_id = link.id AND link.id = ANY(ARRAY(SELECT link_id FROM certify_revised))
    AND (link.contribution_id, link.key, link.state, link.values, link.unsure, link.cause, link.message)
        IS DISTINCT FROM (revised.contribution_id, revised.key, 'live', revised.values, revised.unsure, revised.cause,
            revised.message);

INSERT INTO {faults} (entity, key, publisher, level, code, message)
SELECT %(domain)s, key, publisher, 'warning', 'golden_ended', format(
    'The golden record of ''%%s'' has been deleted, so this change reaches no one. '
    'To bring it back, undo that delete, or delete ''%%1$s'' and send it again.', key
)
FROM certify_revised
WHERE published AND (
    SELECT (SELECT deleted OR undone FROM hub_goldenrecord WHERE id = golden_id) FROM hub_link WHERE id = link_id
);

-- A reject request was about the earlier version of a contribution, so it goes when the publisher sends a new one.
DELETE FROM hub_request
WHERE link_id = ANY(ARRAY(SELECT link_id FROM certify_revised WHERE published)) AND operation = 'reject'
