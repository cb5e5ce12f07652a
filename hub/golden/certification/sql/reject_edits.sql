-- Reject the edits that name no living golden record, or that contradict each other. Then drop all rejected ones.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(domain)s, "row", line, key, 'hub', 'error', 'golden_id', substr(key, 5),
       CASE WHEN ended THEN 'golden_ended' ELSE 'unknown_golden_id' END,
       format(CASE WHEN ended THEN 'Golden record %%s has ended, so it cannot be edited. Its history says how.'
           ELSE 'There is no golden record ''%%s''. To add one, leave golden_id empty.' END, substr(key, 5))
FROM certify_edits
WHERE golden_id IS NULL OR (ended AND "row" IN (SELECT "row" FROM certify_changed_rows))
UNION ALL
SELECT %(domain)s, "row", line, key, 'hub', 'error', field, left(value, 200), 'conflicting_edits',
       format('Another row ends golden record %%s, or gives it another %%s. Keep one.', substr(key, 5), field)
FROM (
    SELECT "row", line, key, field, value, min(value) OVER cell <> max(value) OVER cell
        OR golden_id IN (SELECT golden_id FROM certify_edits WHERE operation = 'delete') AS is_contradicted
    FROM certify_overrides JOIN certify_edits USING ("row")
    WINDOW cell AS (PARTITION BY golden_id, field)
) AS compared
WHERE is_contradicted;

DELETE FROM certify_edits WHERE "row" IN (SELECT "row" FROM {faults} WHERE level = 'error' AND entity = %(domain)s)
