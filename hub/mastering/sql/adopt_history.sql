-- Copy each record's history to its contributions, with the names and text that contributions use, so that an undo
-- finds it.
INSERT INTO adopted_contributions (id, record_id, publisher)
SELECT nextval('hub_contribution_id_seq'), record_id, 'hub'
FROM (
    SELECT DISTINCT record_id FROM hub_change
    WHERE location_id = %(location)s AND entity = %(domain)s AND operation = 'delete' AND NOT %(was_mastered)s
    EXCEPT SELECT record_id FROM {adopted}
) AS deleted;

INSERT INTO hub_change (location_id, batch_id, entity, record_id, key, operation, publisher, before, after)
SELECT %(location)s, change.batch_id, %(history)s, contribution.id, change.key, change.operation,
       contribution.publisher,
       sides.before || CASE WHEN change.operation = 'delete' THEN jsonb_build_object(
           'publisher', contribution.publisher, 'created_batch_id', change.before -> 'created_batch_id'
       ) ELSE '{{}}' END,
       sides.after
FROM hub_change AS change
JOIN adopted_contributions AS contribution ON contribution.record_id = change.record_id
CROSS JOIN LATERAL (
    SELECT (array_agg(translated) FILTER (WHERE side = 1))[1] AS before,
           (array_agg(translated) FILTER (WHERE side = 2))[1] AS after
    FROM unnest(ARRAY[change.before, change.after]) WITH ORDINALITY AS sides (stored, side),
    LATERAL jsonb_populate_record(
        NULL::{table}, stored || jsonb_build_object('attributes', hub_attributes(NULL, stored))
    ) AS record,
    LATERAL (SELECT {cells} AS cells OFFSET 0) AS whole,
    LATERAL (
        SELECT jsonb_object_agg(
            CASE WHEN item = 'key' THEN item ELSE 'attributes.' || {field_of} END,
            CASE WHEN item = 'key' THEN stored -> item ELSE cells -> {field_of} END
        ) AS translated
        FROM jsonb_object_keys(stored) AS item WHERE item NOT IN ('publisher', 'created_batch_id')
    ) AS flat
) AS sides
WHERE change.location_id = %(location)s AND change.entity = %(domain)s AND (
    contribution.publisher = 'hub'
    OR (change.batch_id > contribution.batch_id AND (contribution.publisher = change.publisher OR change.before ? 'key'))
);

UPDATE hub_batch
SET created_ids = created_ids || jsonb_build_object(
    %(history)s, (SELECT jsonb_build_array(min(id) - 1, max(id) + 1) FROM adopted_contributions)
)
WHERE location_id = %(location)s AND NOT created_ids ? %(history)s AND (
    id IN (SELECT batch_id FROM adopted_contributions) OR (created_ids ? %(domain)s AND NOT %(was_mastered)s)
) AND EXISTS (TABLE adopted_contributions);

DROP TABLE adopted_contributions, {adopted}
