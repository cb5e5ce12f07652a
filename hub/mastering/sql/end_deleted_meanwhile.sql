-- While the entity was not mastered, records may have been deleted or renamed, and merged-away keys used again.
-- Such a golden record ends, and `hub` lets go of a key that may now be another record's.
CREATE TEMP TABLE adopted_outdated ON COMMIT DROP AS
SELECT golden_id, key FROM hub_masteredkey AS held
WHERE location_id = %(location)s AND domain = %(domain)s AND is_held AND (deleted_id IS NULL) = ({record} IS NULL);

UPDATE hub_masteredkey SET is_held = false WHERE golden_id IN (SELECT golden_id FROM adopted_outdated);

UPDATE hub_goldenrecord SET deleted = true, ended = true, "values" = '{{}}'
WHERE id IN (SELECT golden_id FROM adopted_outdated) AND NOT ended;

WITH withdrawn AS (
    UPDATE hub_link SET state = 'withdrawn'
    WHERE location_id = %(location)s AND domain = %(domain)s AND state = 'live' AND (
        golden_id IN (SELECT golden_id FROM adopted_outdated)
        OR (publisher = 'hub' AND (golden_id IS NULL OR key IN (SELECT key FROM adopted_outdated)))
    )
    RETURNING contribution_id
)
DELETE FROM hub_contribution WHERE id IN (TABLE withdrawn);

DROP TABLE adopted_outdated
