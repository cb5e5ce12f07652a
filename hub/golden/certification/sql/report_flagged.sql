-- A warning for each check that a golden record fails. It goes under one of the record's keys, where erasing finds it.
INSERT INTO {faults} (entity, key, publisher, level, field, code, message)
SELECT %(domain)s, link.key, link.publisher, 'warning', field, %(code)s,
       format('Golden record %%s is flagged for a steward. %%s', hub_shown_id(golden_id), message)
FROM certify_flagged AS flagged
LEFT JOIN LATERAL (
    SELECT publisher, key FROM hub_link
    WHERE golden_id = flagged.golden_id AND (state = 'live') IS TRUE ORDER BY publisher, key LIMIT 1
) AS link ON true;

DROP TABLE certify_flagged
