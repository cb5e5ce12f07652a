-- Make the links due that wait for each other, starting from those that this batch has worked on.
-- The walk goes from a link to those that it names, and to those that name it.
WITH RECURSIVE seeds AS (
    SELECT link_id AS id FROM certify_due WHERE domain = %(domain)s
    UNION
    SELECT id FROM hub_link
    WHERE location_id = %(location)s AND domain = %(domain)s AND id > %(first_link)s AND cause IS NOT NULL AND state = 'live'
    UNION
    SELECT record_id FROM hub_superseded WHERE location_id = %(location)s AND until = %(batch)s AND kind = 'link'
), reached AS (
    SELECT id, true AS is_seed FROM seeds
    UNION
    SELECT other.id, false
    FROM reached, LATERAL (
        SELECT id, key FROM hub_link
        WHERE id = reached.id AND (domain = %(domain)s AND golden_id IS NULL AND cause = 'unknown_reference') IS TRUE
        OFFSET 0
    ) AS link, LATERAL (
        SELECT link_id AS id FROM hub_reference WHERE location_id = %(location)s AND target = %(domain)s AND key = link.key
        UNION ALL
        SELECT named.id
        FROM (SELECT key FROM hub_reference WHERE link_id = link.id AND (target = %(domain)s) IS TRUE OFFSET 0) AS reference,
        LATERAL (
            SELECT id FROM hub_link WHERE location_id = %(location)s AND domain = %(domain)s AND key = reference.key OFFSET 0
        ) AS named
        OFFSET 0
    ) AS other
    WHERE (
        SELECT domain = %(domain)s AND state = 'live' AND golden_id IS NULL AND cause = 'unknown_reference'
        FROM hub_link WHERE id = other.id
    )
)
INSERT INTO certify_due (domain, link_id) SELECT %(domain)s, id FROM reached WHERE NOT is_seed
