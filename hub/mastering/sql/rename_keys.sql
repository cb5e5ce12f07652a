-- Give records their new keys, unless the row that asked for it was rejected.
DELETE FROM mastering_renames AS renamed
WHERE domain = %(domain)s AND %(undone)s IS NULL AND NOT EXISTS (
    SELECT FROM hub_contribution
    WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = 'hub' AND key = renamed.new_key OFFSET 0
);

UPDATE hub_masteredkey AS held SET key = renamed.new_key
FROM mastering_renames AS renamed
WHERE renamed.domain = %(domain)s AND held.golden_id = renamed.golden_id
    AND held.golden_id = ANY (ARRAY(SELECT golden_id FROM mastering_renames));

INSERT INTO certify_dirty (domain, golden_id) SELECT domain, golden_id FROM mastering_renames WHERE domain = %(domain)s
