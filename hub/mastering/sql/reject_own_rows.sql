-- Reject the rows of `hub` that cannot be applied to the record which they name.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(domain)s, "row", line, key, 'hub', 'error', fault[1], CASE fault[1] WHEN 'key' THEN key ELSE new_key END,
       fault[2], format(fault[3], %(domain)s, key, new_key)
FROM mastering_own AS own, LATERAL (SELECT CASE
    WHEN said IS NULL AND operation = 'delete' THEN ARRAY['key', 'still_described',
        'The %%s ''%%s'' stays, because it comes from other publishers. They can delete it, or a steward can end it.']
    WHEN said IS NULL AND "row" >> %(shift)s = ANY (%(only_create)s::bigint[]) THEN ARRAY['key', 'already_exists',
        'The %%s ''%%s'' exists, and this load only creates. Choose another key.']
    WHEN new_key IS NOT NULL AND is_former_key THEN ARRAY['key', 'merged_key',
        'The %%s ''%%s'' has been merged into another. Rename that one, by its own key.']
    WHEN EXISTS (
        SELECT FROM hub_masteredkey
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = own.new_key AND is_held OFFSET 0
    ) THEN ARRAY['new_key', 'key_taken', 'Another %%s already has the key ''%%3$s''. Choose a key that is free.']
END AS fault) AS judged
WHERE fault IS NOT NULL
