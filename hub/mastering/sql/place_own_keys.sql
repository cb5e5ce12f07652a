-- A contribution of `hub` is never matched. It belongs to the record with its key, or starts one.
UPDATE certify_cleaned AS cleaned
SET pinned_to = coalesce((
    SELECT (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = held.golden_id AND NOT deleted)
    FROM hub_masteredkey AS held
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = cleaned.key AND is_held
), CASE WHEN cause IS NULL THEN nextval('hub_goldenrecord_id_seq') END)
WHERE publisher = 'hub' AND (is_new OR (SELECT golden_id IS NULL FROM hub_link WHERE id = link_id));

UPDATE hub_link AS link SET golden_id = cleaned.pinned_to, pinned = true
FROM certify_cleaned AS cleaned
WHERE link.id = cleaned.link_id AND cleaned.pinned_to IS NOT NULL AND link.id = ANY (ARRAY(
    SELECT link_id FROM certify_cleaned WHERE publisher = 'hub' AND NOT is_new AND pinned_to IS NOT NULL
)) AND (cleaned.published OR link.cause IS DISTINCT FROM 'rejected');

-- Once it has a record, a contribution needs only the required values that it gave before.
UPDATE certify_cleaned AS cleaned SET cause = NULL, message = NULL
WHERE cause = 'missing_value' AND CASE WHEN is_new THEN pinned_to IS NOT NULL ELSE (
    SELECT golden_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM unnest(%(required)s::text[]) AS field WHERE link.values ? field AND cleaned.values ->> field IS NULL
    )
    FROM hub_link AS link WHERE id = link_id
) END
