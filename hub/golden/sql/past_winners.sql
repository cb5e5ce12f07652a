-- How many links one golden record had just before a batch, and the values that survive among them. The CTE is called
-- hub_link on purpose: it hides the table, so the usual query for surviving values reads these versions.
WITH hub_link AS (
    SELECT version.*
    FROM hub_link AS present
    LEFT JOIN LATERAL (
        SELECT "row" FROM hub_superseded WHERE record_id = present.id AND kind = 'link' AND until >= %(until)s
        ORDER BY until LIMIT 1
    ) AS past ON true
    CROSS JOIN jsonb_populate_record(present, coalesce(past.row, '{{}}')) AS version
    WHERE present.first_batch < %(until)s AND present.id = ANY (ARRAY(
        SELECT id FROM hub_link WHERE golden_id = %(golden)s
        UNION
        SELECT record_id FROM hub_superseded WHERE kind = 'link' AND golden_id = %(golden)s
    ))
)
SELECT (SELECT count(*) FROM hub_link WHERE golden_id = %(golden)s AND state = 'live'),
       (SELECT jsonb_object_agg(field, value)::text FROM ({winners}) AS winner)
