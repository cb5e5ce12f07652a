-- The records that links have left in this batch. The successor of one that has ended is the record that it was
-- merged into or, where a split is undone, the one that its first link has returned to.
CREATE TEMP TABLE mastering_left ON COMMIT DROP AS
SELECT golden.id AS golden_id, {record} AS record_id, CASE WHEN golden.ended THEN (
    SELECT {successor} FROM hub_masteredkey AS successor WHERE golden_id = hub_current_golden(
        coalesce(golden.merged_into, (SELECT golden_id FROM hub_link WHERE id = held.link_id))::text
    )::bigint
) END AS successor_id
FROM (
    SELECT DISTINCT past.golden_id
    FROM hub_superseded AS past, LATERAL (SELECT * FROM hub_link WHERE id = past.record_id OFFSET 0) AS link
    WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'link'
        AND link.domain = %(target)s AND past.golden_id IS DISTINCT FROM link.golden_id
) AS shrunk,
LATERAL (SELECT * FROM hub_goldenrecord WHERE id = shrunk.golden_id OFFSET 0) AS golden,
LATERAL (SELECT * FROM hub_masteredkey WHERE golden_id = golden.id AND is_held AND deleted_id IS NULL OFFSET 0) AS held
