-- Make the warnings about malformed values agree with what the data-quality steps left: take back those about values
-- that a step repaired, and add one for each value that has only now become malformed. Gives how many are dropped.
WITH warned AS MATERIALIZED (
    SELECT fault.ctid AS fault, field, coalesce(changed.link_id, created.link_id) AS link_id, CASE
        WHEN changed.link_id IS NOT NULL THEN changed.unsure
        WHEN created.link_id IS NOT NULL THEN created.unsure
        ELSE link.unsure
    END ->> field <> '' AS is_dropped
    FROM {faults} AS fault
    LEFT JOIN LATERAL (
        SELECT id, unsure FROM hub_link
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = fault.key AND publisher = fault.publisher
            AND (state = 'live') IS TRUE
        OFFSET 0
    ) AS link ON true
    LEFT JOIN certify_cleaned AS changed ON changed.link_id = link.id
    LEFT JOIN certify_cleaned AS created ON created.key = fault.key AND created.publisher = fault.publisher COLLATE "C"
    WHERE fault.entity = %(domain)s AND fault.level = 'warning' AND fault.field = ANY(%(fields)s::text[])
), repaired AS (
    DELETE FROM {faults}
    WHERE ctid = ANY(ARRAY(
        SELECT fault FROM warned WHERE is_dropped IS NOT TRUE AND field = ANY(%(repairable)s::text[])
    ))
), added AS (
    INSERT INTO {faults} (entity, key, publisher, level, field, value, code, message)
    SELECT %(domain)s, cleaned.key, publisher, 'warning', malformed.key, left(malformed.value, 200), 'dropped_value',
           format('The %%s of ''%%s'' comes out as ''%%s'', which is not valid, so it is left out. '
               'Correct the value, or the domain''s field or steps.', malformed.key, cleaned.key, left(value, 200))
    FROM certify_cleaned AS cleaned, jsonb_each_text(unsure) AS malformed
    WHERE unsure IS NOT NULL AND malformed.value <> '' AND (published OR cause IS NULL)
        AND NOT EXISTS (SELECT FROM warned WHERE warned.link_id = cleaned.link_id AND field = malformed.key)
        AND (is_new OR malformed.value IS DISTINCT FROM (
            SELECT unsure ->> malformed.key FROM hub_link WHERE id = cleaned.link_id
        ))
    RETURNING true
)
SELECT (SELECT count(*) FROM warned WHERE is_dropped) + (SELECT count(*) FROM added)
