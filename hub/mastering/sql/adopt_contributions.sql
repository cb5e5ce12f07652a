-- Make the contributions, links and golden records for adopted records. `hub` gets a contribution with all of a
-- record's values. A publisher that wrote the record, or whose feed delivers it, gets one under the same key, with the
-- values that it wrote last.
CREATE TEMP TABLE adopted_contributions ON COMMIT DROP AS
WITH written AS (
    SELECT change.record_id, change.batch_id, change.publisher, {field_of} AS field
    FROM hub_change AS change, jsonb_object_keys(change.after) AS item
    WHERE change.location_id = %(location)s AND change.entity = %(domain)s AND change.operation = 'update'
), last_writers AS (
    SELECT record_id, jsonb_object_agg(field, coalesce(publisher, 'hub') ORDER BY batch_id) AS by_field
    FROM written GROUP BY record_id
), writers AS (
    SELECT record_id, publisher, min(batch_id) AS batch_id
    FROM (
        SELECT record_id, publisher, created_batch_id AS batch_id FROM {adopted}
        UNION ALL
        SELECT record_id, publisher, batch_id FROM written
        UNION ALL
        SELECT record_id, delivered.publisher, created_batch_id FROM ({delivered}) AS delivered JOIN {adopted} USING (key)
    ) AS all_writes
    WHERE publisher <> 'hub'
    GROUP BY record_id, publisher
)
SELECT nextval('hub_contribution_id_seq') AS id, each.*
FROM (
    SELECT record_id, golden_id, link_id, 'hub' AS publisher, key, created_batch_id AS batch_id, sent FROM {adopted}
    UNION ALL
    SELECT record_id, golden_id, nextval('hub_link_id_seq'), writers.publisher, key, batch_id, (
        SELECT coalesce(jsonb_object_agg(cell.key, cell.value), '{{}}') FROM jsonb_each(sent) AS cell
        WHERE coalesce(by_field ->> cell.key, adopted.publisher) = writers.publisher
    )
    FROM writers JOIN {adopted} AS adopted USING (record_id) LEFT JOIN last_writers USING (record_id)
) AS each
WHERE NOT (%(was_mastered)s AND EXISTS (
    SELECT FROM hub_contribution
    WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = each.publisher AND key = each.key OFFSET 0
));

INSERT INTO hub_contribution (id, location_id, domain, publisher, key, created_batch_id, attributes)
SELECT id, %(location)s, %(domain)s, publisher, key, batch_id, sent FROM adopted_contributions;

WITH linked AS (
    INSERT INTO hub_link (
        id, location_id, domain, publisher, key, contribution_id, first_batch, golden_id, pinned, reason, "values"
    )
    SELECT link_id, %(location)s, %(domain)s, publisher, key, id, batch_id, golden_id, publisher <> 'hub',
           CASE WHEN publisher <> 'hub' THEN '{{"adopted": true}}'::jsonb END, {values}
    FROM adopted_contributions
    RETURNING golden_id, publisher, first_batch, "values"
)
INSERT INTO hub_goldenrecord (id, location_id, domain, first_batch, "values")
SELECT golden_id, %(location)s, %(domain)s, first_batch, "values" FROM linked WHERE publisher = 'hub'
