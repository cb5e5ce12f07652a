-- A delete for each derived golden record that has ended. Its key is free again, unless it was merged away.
WITH ended AS (
    SELECT golden.id, (SELECT NOT ended FROM hub_goldenrecord WHERE id = golden.merged_into) IS TRUE AS lives_on
    FROM (SELECT DISTINCT golden_id FROM mastering_derived WHERE domain = %(domain)s AND NOT is_founded) AS derived,
    LATERAL (SELECT * FROM hub_goldenrecord WHERE id = derived.golden_id AND ended IS NOT FALSE OFFSET 0) AS golden
), gone AS MATERIALIZED (
    SELECT ended.*, held.key, CASE WHEN held.deleted_id IS NULL THEN {record} END AS record_id
    FROM ended, LATERAL (SELECT * FROM hub_masteredkey WHERE golden_id = ended.id OFFSET 0) AS held
    WHERE held.is_held
), noted AS (
    UPDATE hub_masteredkey SET is_held = gone.lives_on, deleted_id = coalesce(gone.record_id, deleted_id)
    FROM gone WHERE golden_id = gone.id AND golden_id = ANY (ARRAY(SELECT id FROM gone))
)
INSERT INTO {input} ("row", key, operation) SELECT id, key, 'delete' FROM gone WHERE record_id IS NOT NULL
