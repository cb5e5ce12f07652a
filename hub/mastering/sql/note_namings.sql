-- Store a naming for each reference: the links or golden records that its keys meant. A cell that names the same
-- records by their own keys, as an uploaded export does, leaves the earlier naming in force.
INSERT INTO hub_naming (location_id, entity, record_id, field, batch_id, link_ids, golden_ids)
SELECT %(location)s, %(entity)s, record.id, named.field, %(batch)s, named.link_ids, named.golden_ids
FROM mastering_named AS named
CROSS JOIN LATERAL (SELECT {record} AS id OFFSET 0) AS record
LEFT JOIN LATERAL (
    SELECT link_ids, golden_ids FROM hub_naming
    WHERE record_id = record.id AND entity = %(entity)s AND field = named.field ORDER BY batch_id DESC LIMIT 1
) AS earlier ON true
WHERE record.id IS NOT NULL
    AND NOT EXISTS (SELECT FROM {faults} WHERE "row" = named."row" AND entity = %(entity)s AND level = 'error')
    AND (named.link_ids, named.golden_ids) IS DISTINCT FROM (earlier.link_ids, earlier.golden_ids)
    AND CASE
        WHEN named.link_ids IS NOT NULL THEN true
        WHEN earlier.link_ids IS NULL AND earlier.golden_ids IS NULL
            THEN (SELECT bool_or(merged_into IS NOT NULL) FROM hub_goldenrecord WHERE id = ANY (named.golden_ids))
        ELSE ARRAY(SELECT DISTINCT now FROM hub_named_goldens(NULL, named.golden_ids, 0) ORDER BY now)
            <> ARRAY(SELECT DISTINCT now FROM hub_named_goldens(earlier.link_ids, earlier.golden_ids, 0) ORDER BY now)
    END
ON CONFLICT (record_id, entity, field, batch_id) DO UPDATE SET link_ids = excluded.link_ids, golden_ids = excluded.golden_ids
