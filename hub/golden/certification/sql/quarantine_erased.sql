-- A contribution under an erased key waits for a steward, unless it has a golden record or is being accepted now.
UPDATE certify_cleaned AS cleaned
SET cause = 'erased_key',
    message = concat_ws(' ', 'A record with this key was erased. Accept it only if it may come back.', message)
WHERE {was_erased} AND link_id <> ALL (%(accepted)s::bigint[])
    AND (SELECT golden_id FROM hub_link WHERE id = cleaned.link_id) IS NULL
