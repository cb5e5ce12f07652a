-- Warn of references to contributions that have no golden record yet.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, incoming."row", incoming.line, incoming.key, incoming.publisher, 'warning', %(field)s, link.key,
       'quarantined_reference',
       format('The %%s ''%%s'' is in quarantine. The %%s shows it once that is settled.', %(target)s, link.key, %(field)s)
FROM {resolved} AS resolved
CROSS JOIN LATERAL (SELECT key FROM hub_link WHERE id = ANY (resolved.ids) AND golden_id + 0 IS NULL OFFSET 0) AS link
JOIN {input} AS incoming ON {sent} = resolved.sent
