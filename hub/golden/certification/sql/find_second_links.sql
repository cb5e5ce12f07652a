-- The links that this batch gave to a golden record which already has the one link that their publisher may have.
-- Matching and stewards' decisions check that beforehand, but an ack or an undo cannot. Links from before the limit was
-- configured stay.
SELECT link.id
FROM (SELECT DISTINCT golden_id FROM certify_dirty WHERE domain = %(domain)s AND regrouped) AS dirty,
LATERAL (
    SELECT id, was_there, row_number() OVER (PARTITION BY publisher ORDER BY was_there DESC, requested, id) AS place
    FROM (
        SELECT id, publisher, requested, id < %(first_link)s AND coalesce((
            SELECT (past.golden_id, past.row ->> 'state') IS NOT DISTINCT FROM (member.golden_id, 'live')
            FROM hub_superseded AS past WHERE record_id = member.id AND kind = 'link' AND until = %(batch)s
        ), true) AS was_there
        FROM hub_link AS member
        WHERE golden_id = dirty.golden_id AND (state = 'live' AND publisher = ANY(%(single_link)s::text[])) IS TRUE
    ) AS members
) AS link
WHERE place > 1 AND NOT was_there
