-- A chunk of the work, with the values that each contribution has had so far, and those of its golden record.
-- A contribution of `hub` to a mastered record belongs to the record with its key, also before it is linked.
SELECT work.*, golden.id IS NOT NULL, {fields}
FROM ({work}) AS work
LEFT JOIN LATERAL (SELECT * FROM hub_link WHERE id = work.link_id AND NOT work.is_new OFFSET 0) AS link ON true
LEFT JOIN LATERAL (
    SELECT id, "values" FROM hub_goldenrecord
    WHERE id = coalesce(link.golden_id, (
        SELECT golden_id FROM hub_masteredkey
        WHERE work.publisher = 'hub' AND location_id = {location} AND domain = {domain} AND key = work.key AND is_held
    )) AND (NOT ended) IS TRUE
    OFFSET 0
) AS golden ON true
