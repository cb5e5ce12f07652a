-- Each name in a block's `attributes`, with the positions of the rows that have it and their values. JSON null clears.
SELECT name, json_agg(position)::text, json_agg(coalesce(value, ''))::text
FROM (SELECT row_number() OVER () - 1 AS position, attributes FROM ({block}) AS block) AS numbered,
     jsonb_each_text(attributes) AS attribute (name, value)
GROUP BY name
ORDER BY name
