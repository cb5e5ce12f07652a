-- The answers in force, each between two live links. A key that was deleted and sent again keeps its answers.
SELECT answer.id, answer.batch, ends.one, ends.other, answer.same, ends.one_golden, ends.other_golden
FROM hub_answer AS answer, LATERAL (
    SELECT max(live.id) FILTER (WHERE answered.id = answer.one_id) AS one,
           max(live.id) FILTER (WHERE answered.id = answer.other_id) AS other,
           max(live.golden_id) FILTER (WHERE answered.id = answer.one_id) AS one_golden,
           max(live.golden_id) FILTER (WHERE answered.id = answer.other_id) AS other_golden
    FROM hub_link AS answered, LATERAL (
        SELECT answered.id, answered.golden_id WHERE answered.state = 'live'
        UNION ALL
        SELECT id, golden_id FROM hub_link
        WHERE answered.state <> 'live' AND location_id = answered.location_id AND domain = answered.domain
            AND key = answered.key AND (publisher = answered.publisher AND state = 'live') IS TRUE
        OFFSET 0
    ) AS live
    WHERE answered.id = ANY(ARRAY[answer.one_id, answer.other_id])
) AS ends
WHERE answer.location_id = {location} AND answer.domain = {domain} AND answer.withdrawn_by IS NULL
    AND ends.one <> ends.other
ORDER BY answer.id
