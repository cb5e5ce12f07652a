-- Keep a contribution in quarantine if an earlier attempt of this batch released it, and its record was then refused.
UPDATE certify_cleaned AS cleaned SET cause = 'failed_validation', message = objection.message
FROM jsonb_to_recordset(%(objections)s) AS objection (publisher text, key text, message text)
WHERE cleaned.publisher = objection.publisher AND cleaned.key = objection.key AND NOT published
    AND cleaned.cause IS NULL AND (SELECT cause IS NOT NULL FROM hub_link WHERE id = link_id);

UPDATE hub_link SET golden_id = NULL, pinned = false
WHERE id = ANY (ARRAY(
    SELECT link_id FROM certify_cleaned WHERE NOT is_new AND pinned_to IS NOT NULL AND cause = 'failed_validation'
))
