-- By range of match probability: the contributions that were linked by it, and those that wait with it as their best.
SELECT least(floor(probability * {steps})::int, {steps} - 1) AS step,
       count(*) FILTER (WHERE is_linked), count(*) FILTER (WHERE NOT is_linked)
FROM (
    SELECT golden_id IS NOT NULL AS is_linked,
           (CASE WHEN golden_id IS NULL THEN candidates -> 0 ELSE reason END ->> 'probability')::numeric AS probability
    FROM hub_link AS record
    WHERE {owned} AND state = 'live'
) AS matched
WHERE probability IS NOT NULL
GROUP BY step
ORDER BY step
