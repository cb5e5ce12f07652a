-- A row for each derived golden record that lives, with all its values. The row's number is the golden id.
INSERT INTO {input} ("row", key, new_key, operation, {columns})
SELECT golden.id, coalesce(renamed.key, held.key), renamed.new_key, 'replace', {cells}
FROM (SELECT DISTINCT golden_id FROM mastering_derived WHERE domain = %(domain)s ORDER BY golden_id) AS derived
CROSS JOIN LATERAL (
    SELECT id, "values" FROM hub_goldenrecord WHERE id = derived.golden_id AND ended IS NOT TRUE OFFSET 0
) AS golden
CROSS JOIN LATERAL (SELECT key FROM hub_masteredkey WHERE golden_id = golden.id OFFSET 0) AS held
LEFT JOIN mastering_renames AS renamed ON renamed.golden_id = golden.id
