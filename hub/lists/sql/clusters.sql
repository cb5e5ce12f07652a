-- Gathers the places in a box by squares of Mercator's projection, of which `cells` span the world.
-- OFFSET 0 has each coordinate read once. The projection has no place for the poles, so they are moved in a little.
-- Without the CASE, the planner expects a few rows in the box, and sorts a million.
SELECT count(*), avg(y) AS lat, avg(x) AS lng, min(id) AS first,
       min(y) AS south, min(x) AS west, max(y) AS north, max(x) AS east
FROM ({rows} OFFSET 0) AS place (id, y, x)
WHERE CASE WHEN y BETWEEN %(south)s AND %(north)s AND x BETWEEN %(west)s AND %(east)s AND abs(y) <= 90 AND abs(x) <= 180
    THEN true END
GROUP BY floor(x * (%(cells)s::float8 / 360))::int, floor(asinh(tan(radians(y * 0.9999))) * (%(cells)s / 2 / pi()))::int
LIMIT %(most)s
