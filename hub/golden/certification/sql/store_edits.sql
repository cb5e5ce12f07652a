-- Store the overrides and end the deleted golden records. Gives the numbers of edits, of changes and of ends.
WITH overridden AS MATERIALIZED (
    SELECT golden_id AS id, jsonb_object_agg(field, nullif(value, '')) AS overrides
    FROM certify_overrides JOIN certify_edits USING ("row")
    -- Once cleaned, a cell may turn out to be the present value.
    WHERE nullif(value, '') IS DISTINCT FROM "values" ->> field
    GROUP BY golden_id
), ending AS MATERIALIZED (
    SELECT DISTINCT golden_id AS id FROM certify_edits WHERE operation = 'delete' AND NOT ended
), updated AS (
    UPDATE hub_goldenrecord AS golden SET overrides = coalesce(golden.overrides, '{{}}') || overridden.overrides
    FROM overridden WHERE overridden.id = golden.id AND golden.id = ANY(ARRAY(SELECT id FROM overridden))
), ended AS (
    UPDATE hub_goldenrecord SET deleted = true WHERE id = ANY(ARRAY(TABLE ending))
), dirty AS (
    INSERT INTO certify_dirty (domain, golden_id, regrouped, shrunk)
    SELECT %(domain)s, id, false, false FROM overridden UNION ALL SELECT %(domain)s, id, true, true FROM ending
)
SELECT (SELECT count(*) FROM certify_edits), (SELECT count(*) FROM overridden), (SELECT count(*) FROM ending)
