-- The golden record of a link as `hub:ID`, unless it has ended. With a batch, as both stood after that batch.
(
    SELECT 'hub:' || golden.id
    FROM hub_goldenrecord AS golden
    WHERE golden.id = (
        SELECT golden_id
        FROM (
            SELECT golden_id, until FROM hub_superseded WHERE record_id = {id} AND kind = 'link' AND until > {batch}
            UNION ALL
            SELECT golden_id, NULL FROM hub_link AS link WHERE link.id = {id}
        ) AS versions
        ORDER BY until LIMIT 1
    ) AND NOT coalesce((
        SELECT ("row" ->> 'ended')::boolean FROM hub_superseded
        WHERE record_id = golden.id AND kind = 'golden' AND until > {batch}
        ORDER BY until LIMIT 1
    ), golden.ended)
)
