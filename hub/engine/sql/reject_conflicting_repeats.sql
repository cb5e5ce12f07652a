-- Reject all rows of a key whose rows differ, each naming the others.
WITH placed AS (
    SELECT *, concat(line, ' of ' || (%(sheets)s::jsonb ->> ("row" >> %(shift)s)::int)) AS place FROM {repeated}
), conflicts AS (
    SELECT {identity}, count(*) AS rows, (array_agg(place ORDER BY "row"))[1:6] AS places
    FROM placed AS incoming
    GROUP BY {identity}
    HAVING count(DISTINCT ROW({values}, faulty)::text) > 1
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, key, publisher, 'error', 'key', key, 'conflicting_repeat',
       format('The key ''%%s'' is also on %%s %%s%%s, with other values. Keep one of these rows, or make them agree.',
              key, CASE WHEN rows = 2 THEN 'line' ELSE 'lines' END,
              coalesce(NULLIF(array_to_string((array_remove(places, place))[1:5], ', '), ''), place),
              CASE WHEN rows > 6 THEN format(' and %%s more', rows - 6) END)
FROM placed JOIN conflicts USING ({using})
