-- Give each row that adds a golden record a key of its own, made from its cells. Its references are golden ids.
WITH added AS MATERIALIZED (
    SELECT "row", cells, 'H-' || left(md5(cells::text || %(salt)s), 10) COLLATE "C" AS key
    FROM {input}, LATERAL (
        SELECT jsonb_object_agg(name, CASE
            WHEN name = ANY(%(by_id)s::text[]) AND value ~ '^[0-9]+$' THEN 'hub:' || value ELSE value
        END) AS cells
        FROM jsonb_each_text(attributes - 'links') AS cell (name, value) WHERE value IS NOT NULL
    ) AS filled
    WHERE publisher = 'hub' AND key = 'hub:'
), named AS MATERIALIZED (
    -- The same row may have added a record that has been ended since.
    SELECT "row", cells, concat_ws('-', key, nullif((
        SELECT count(*) FROM hub_link AS link
        WHERE location_id = %(location)s AND domain = %(domain)s AND link.key BETWEEN added.key AND added.key || '-~'
            AND (SELECT deleted FROM hub_goldenrecord WHERE id = link.golden_id)
    ), 0)) AS key
    FROM added
), renamed AS (
    -- A steward is there to correct a malformed value, so it rejects the row unless a step may repair it.
    UPDATE {faults} AS fault
    SET key = named.key, level = CASE WHEN field = ANY(%(repairable)s::text[]) THEN level ELSE 'error' END
    FROM named WHERE named."row" = fault."row" AND entity = %(domain)s
)
UPDATE {input} AS incoming SET key = named.key, attributes = named.cells FROM named WHERE named."row" = incoming."row"
