-- For each link or golden id in a naming (see the model Naming): the golden record that it led to before a batch, and
-- the one that it leads to now.
CREATE OR REPLACE FUNCTION hub_named_goldens(link_ids bigint[], golden_ids bigint[], batch bigint)
RETURNS TABLE (was bigint, now bigint) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN past.record_id IS NULL THEN link.golden_id ELSE past.golden_id END, link.golden_id
    FROM hub_link AS link
    LEFT JOIN LATERAL (
        SELECT * FROM hub_superseded WHERE record_id = link.id AND kind = 'link' AND until + 0 = batch OFFSET 0
    ) AS past ON true
    WHERE link.id = ANY (link_ids)
    UNION ALL
    SELECT coalesce(CASE WHEN past.row IS NULL THEN merged_into ELSE (past.row ->> 'merged_into')::bigint END, id),
           coalesce(merged_into, id)
    FROM hub_goldenrecord AS golden
    LEFT JOIN LATERAL (
        SELECT * FROM hub_superseded WHERE record_id = golden.id AND kind = 'golden' AND until + 0 = batch OFFSET 0
    ) AS past ON true
    WHERE golden.id = ANY (golden_ids)
$$;
