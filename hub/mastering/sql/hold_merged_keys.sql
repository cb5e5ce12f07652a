-- When a record returns, it takes back the keys of the records that were merged into it, if those are still free.
UPDATE hub_masteredkey SET is_held = true
WHERE golden_id = ANY (ARRAY(
    SELECT DISTINCT ON (former.key) former.golden_id
    FROM mastering_keyless AS keyless,
    LATERAL (SELECT id FROM hub_goldenrecord WHERE merged_into = keyless.golden_id OFFSET 0) AS merged,
    LATERAL (SELECT * FROM hub_masteredkey WHERE golden_id = merged.id OFFSET 0) AS former
    WHERE keyless.has_returned AND NOT EXISTS (
        SELECT FROM hub_masteredkey
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = former.key AND is_held OFFSET 0
    )
))
