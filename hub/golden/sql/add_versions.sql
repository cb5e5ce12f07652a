-- Give these golden records a version for each batch that changed one of their links, where they have none.
-- Such a change may have been hidden by an erased person's values, and shows once those are taken out.
INSERT INTO hub_superseded (location_id, kind, record_id, until, "row")
SELECT golden.location_id, 'golden', golden.id, link.until, coalesce(
    (SELECT "row" FROM hub_superseded WHERE record_id = golden.id AND kind = 'golden' AND until >= link.until
     ORDER BY until LIMIT 1),
    to_jsonb(golden)
)
FROM hub_goldenrecord AS golden
JOIN hub_superseded AS link ON link.kind = 'link' AND link.golden_id = golden.id
WHERE golden.id = ANY (%(goldens)s::bigint[]) AND golden.first_batch < link.until
ON CONFLICT DO NOTHING
