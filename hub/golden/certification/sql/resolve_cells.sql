-- What each of these cells of a reference names, leaving out keys that name nothing.
SELECT sent.cell, (SELECT {cell} FROM (SELECT {keys} AS key) AS item, LATERAL ({named}) AS named WHERE target IS NOT NULL)
FROM (SELECT %(publisher)s::text AS publisher, unnest(%(cells)s::text[]) COLLATE "C" AS cell) AS sent
