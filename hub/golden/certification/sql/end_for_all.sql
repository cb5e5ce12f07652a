-- End the golden records whose link was deleted by a publisher with `deletes = true`. If that publisher linked
-- another record there in this batch, it only changed its key, and the golden record lives on.
WITH ended AS (
    UPDATE hub_goldenrecord SET deleted = true
    WHERE id = ANY(ARRAY(
        SELECT golden_id FROM certify_departed AS departed
        WHERE domain = %(domain)s AND publisher = ANY(%(deleters)s::text[]) AND NOT EXISTS (
            SELECT FROM hub_link AS link
            WHERE golden_id = departed.golden_id AND (state = 'live' AND publisher = departed.publisher) IS TRUE
                AND (link.id > %(first_link)s OR (
                    SELECT past.golden_id IS DISTINCT FROM link.golden_id FROM hub_superseded AS past
                    WHERE record_id = link.id AND kind = 'link' AND until = %(batch)s
                ))
            OFFSET 0
        )
    ))
    RETURNING id
), forgotten AS (
    DELETE FROM certify_departed WHERE golden_id IN (TABLE ended)
)
INSERT INTO certify_dirty (domain, golden_id, regrouped, shrunk) SELECT %(domain)s, id, true, true FROM ended
