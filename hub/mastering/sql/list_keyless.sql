-- The living golden records of this pass that hold no key. One that had ended asks for the key that it had.
CREATE TEMP TABLE mastering_keyless ON COMMIT DROP AS
SELECT derived.golden_id, first.id AS link_id, first.publisher, first.key AS link_key,
       coalesce(earlier.key, first.key) AS key, earlier.golden_id IS NOT NULL AS has_returned
FROM mastering_derived AS derived
LEFT JOIN LATERAL (
    SELECT * FROM hub_masteredkey WHERE golden_id = derived.golden_id AND NOT derived.is_founded OFFSET 0
) AS earlier ON true
CROSS JOIN LATERAL (
    SELECT id, publisher, key FROM hub_link
    WHERE golden_id = derived.golden_id AND state = 'live' AND earlier.is_held IS NOT TRUE
    ORDER BY publisher <> 'hub', id LIMIT 1
) AS first
WHERE derived.domain = %(domain)s AND derived.pass = %(pass)s
    AND (earlier.golden_id IS NULL OR (SELECT NOT ended FROM hub_goldenrecord WHERE id = derived.golden_id))
