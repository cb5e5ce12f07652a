-- Warn of each golden record that this batch ended although it had overrides, or others referred to it.
WITH changed AS MATERIALIZED (
    SELECT golden.*, past.row -> 'values' AS earlier
    FROM hub_superseded AS past, LATERAL (SELECT * FROM hub_goldenrecord WHERE id = past.record_id OFFSET 0) AS golden
    WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'golden'
        AND NOT (past.row -> 'ended')::boolean
), losses AS (
    SELECT id::text, format('Its overrides of %%s no longer apply.', (
        SELECT string_agg(name, ', ') FROM jsonb_object_keys(overrides) AS name
    )) AS loss
    FROM changed WHERE domain = %(domain)s AND overrides IS NOT NULL
    UNION ALL
    SELECT earlier ->> field, format('The %%s of %%s %%s is now empty.', field, count(*),
        CASE count(*) WHEN 1 THEN changed.domain ELSE plural END)
    FROM changed
    JOIN jsonb_to_recordset(%(referring)s) AS referring (domain text, plural text, field text)
        ON referring.domain COLLATE "C" = changed.domain
    WHERE NOT ended AND earlier ? field AND NOT "values" ? field
    GROUP BY 1, changed.domain, plural, field
)
INSERT INTO {faults} (entity, key, publisher, level, code, message)
SELECT %(domain)s, link.key, link.publisher, 'warning', 'ended_in_use', format(
    'Golden record %%s (''%%s'' of %%s) has ended. %%s If that is not meant, undo this batch.',
    hub_shown_id(ended.id), link.key, link.publisher, ended.losses
)
FROM (
    SELECT changed.id, string_agg(loss, ' ' ORDER BY loss) AS losses
    FROM changed JOIN losses ON losses.id = changed.id::text
    WHERE domain = %(domain)s AND ended AND merged_into IS NULL
    GROUP BY changed.id
) AS ended
LEFT JOIN LATERAL (
    SELECT (array_agg(key ORDER BY id))[1] AS key, (array_agg(publisher ORDER BY id))[1] AS publisher
    FROM hub_link WHERE golden_id = ended.id
) AS link ON true
WHERE link.key IS NOT NULL
ORDER BY ended.id
