-- Let these contributions be linked without a reference, which the next pass resolves.
-- Matching still sees the key, so that namesakes under different parents stay apart.
WITH left_out AS (
    UPDATE certify_cleaned
    SET "values" = "values" - %(field)s,
        unsure = coalesce(unsure, '{{}}') || jsonb_build_object(%(field)s::text, concat(publisher, ':', "values" ->> %(field)s))
    WHERE link_id = ANY(%(links)s::bigint[])
    RETURNING link_id
)
INSERT INTO certify_due (domain, link_id) SELECT %(domain)s, link_id FROM left_out
