-- A contribution returns to its golden record, unless another publisher has deleted that for all, or its own
-- publisher has another key there by now. Then it is matched like a new one.
(
    SELECT link.state = 'deleted' AND (
        SELECT merged_into IS NULL AND NOT undone AND (%(deletes_for_all)s OR NOT golden.deleted)
        FROM hub_goldenrecord AS golden WHERE golden.id = link.golden_id
    ) AND (
        SELECT count(*) FILTER (WHERE state = 'live' AND publisher = link.publisher AND id > link.id) = 0
        FROM hub_link WHERE golden_id = link.golden_id
    )
    FROM hub_link AS link WHERE link.contribution_id = deleted.record_id
)
