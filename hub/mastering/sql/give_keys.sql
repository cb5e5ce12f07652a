-- Give each golden record this key if it is free, and count them. Among several that want one key, `hub` goes first,
-- and then the record that had it before.
WITH given AS (
    SELECT DISTINCT ON (wanted) golden_id, wanted, link_id, has_returned
    FROM (SELECT *, {key} COLLATE "C" AS wanted FROM mastering_keyless) AS keyless
    WHERE NOT EXISTS (
        SELECT FROM hub_masteredkey
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = keyless.wanted AND is_held OFFSET 0
    )
    ORDER BY wanted, publisher <> 'hub', NOT has_returned, link_id
), returned AS (
    UPDATE hub_masteredkey AS earlier SET key = wanted, is_held = true
    FROM given
    WHERE given.golden_id = earlier.golden_id AND has_returned
        AND earlier.golden_id = ANY (ARRAY(SELECT golden_id FROM given WHERE has_returned))
), added AS (
    INSERT INTO hub_masteredkey (location_id, domain, golden_id, key, link_id)
    SELECT %(location)s, %(domain)s, golden_id, wanted, link_id FROM given WHERE NOT has_returned
)
SELECT count(*) FROM given
