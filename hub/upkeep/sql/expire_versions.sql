-- Remove some of the versions that a batch superseded. A link or golden record that ended then loses its values too.
-- A golden record that may have been exported notes the loss, because such an export can come back as an edit.
WITH chunk AS MATERIALIZED (
    SELECT ctid AS place, kind, record_id, NOT EXISTS (
        SELECT FROM hub_superseded WHERE record_id = past.record_id AND kind = past.kind AND until + 0 > %(batch)s OFFSET 0
    ) AS is_last
    FROM hub_superseded AS past
    WHERE location_id = %(location)s AND until = %(batch)s AND (kind, record_id) > (%(name)s, %(id)s)
    ORDER BY kind, record_id LIMIT %(size)s
), deleted AS (
    DELETE FROM hub_superseded WHERE ctid = ANY (ARRAY(SELECT place FROM chunk))
), links AS (
    UPDATE hub_link SET "values" = '{{}}', unsure = NULL, claims = NULL, message = NULL
    WHERE id = ANY (ARRAY(SELECT record_id FROM chunk WHERE kind = 'link' AND is_last)) AND state <> 'live'
), goldens AS (
    UPDATE hub_goldenrecord AS golden SET expired_until = greatest(expired_until, %(batch)s), "values" = CASE
        WHEN ended AND id IN (SELECT record_id FROM chunk WHERE kind = 'golden' AND is_last) THEN '{{}}' ELSE "values"
    END
    WHERE id = ANY (ARRAY(SELECT record_id FROM chunk WHERE kind = 'golden')) AND (ended OR domain = ANY (ARRAY(
        SELECT DISTINCT domain FROM hub_exportedstate WHERE location_id = %(location)s AND batch < %(batch)s
    )))
)
SELECT kind, record_id FROM chunk ORDER BY kind DESC, record_id DESC LIMIT 1
