-- Each key in a reference that names no golden record yet: the link that sent it, and the link that it names, if any.
SELECT sent.link_id, named.link_id
FROM (SELECT link_id, publisher, ("values" ->> %(field)s) COLLATE "C" AS cell FROM certify_cleaned) AS sent,
LATERAL (SELECT {keys} AS key) AS item, LATERAL ({named}) AS named
WHERE sent.cell IS NOT NULL AND named.target IS NULL
