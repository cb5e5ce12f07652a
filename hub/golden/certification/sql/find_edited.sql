-- Each edit with its golden record. `named_id` is the record as the row names it, which may be merged away since.
CREATE TEMP TABLE certify_edits ON COMMIT DROP AS
SELECT edit.*, named.golden_id AS named_id, golden.id AS golden_id, golden.values, golden.ended,
       golden.first_batch, golden.expired_until,
       {exported_now} AS as_exported
FROM {edits} AS edit
LEFT JOIN LATERAL ({named}) AS named ON true
LEFT JOIN LATERAL (
    SELECT id, "values", ended, first_batch, expired_until FROM hub_goldenrecord
    WHERE id = (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = named.golden_id) OFFSET 0
) AS golden ON true
WHERE NOT EXISTS (SELECT FROM {faults} WHERE level = 'error' AND entity = %(domain)s AND "row" = edit."row");

-- Each cell that differs from its golden record, compared with the versions of that record which an export showed.
CREATE TEMP TABLE certify_cells ON COMMIT DROP AS
WITH exports AS (
    SELECT coalesce(array_agg(batch), '{{}}') AS batches FROM hub_exportedstate
    WHERE location_id = %(location)s AND domain = %(domain)s
)
SELECT edit."row", line, key, cell.field, cell.value, edit.as_exported ->> cell.field AS present, exported.*
FROM certify_edits AS edit
CROSS JOIN jsonb_each_text(cells) AS cell (field, value)
CROSS JOIN LATERAL (
    SELECT bool_or(shown IS NOT DISTINCT FROM cell.value) IS TRUE AS was_exported,
           bool_or(shown IS DISTINCT FROM cell.value) IS TRUE AS other_was_exported,
           bool_and(shown IS DISTINCT FROM edit.as_exported ->> cell.field) IS TRUE AS has_moved_on,
           -- A spreadsheet that takes 01234 or +3225550100 for a number saves it without its first characters.
           NOT %(is_form)s AND cell.value ~ '^[0-9]+$' AND (
               cell.value = ltrim(edit.as_exported ->> cell.field, '+0')
               OR bool_or(shown <> cell.value AND ltrim(shown, '+0') = cell.value)
           ) IS TRUE AS is_shortened
    FROM (
        SELECT {exported_then} ->> cell.field AS shown, version.ended, version.until,
               coalesce(lag(version.until) OVER (ORDER BY version.until), version.first_batch) AS since
        FROM (
            SELECT past.row -> 'values' AS "values", (past.row -> 'ended')::boolean AS ended, until,
                   (past.row -> 'first_batch')::bigint AS first_batch
            FROM hub_superseded AS past WHERE record_id = edit.named_id AND kind = 'golden'
            UNION ALL
            SELECT "values", ended, NULL, first_batch FROM hub_goldenrecord WHERE id = edit.named_id
        ) AS version
    ) AS versions
    -- With no record of the row's export, any version may have been shown.
    WHERE NOT %(is_form)s AND NOT ended AND (
        (edit.cells ? 'links' AND (%(is_landed)s OR (SELECT batches = '{{}}' FROM exports)))
        OR int8range(since, greatest(since, coalesce(until, 9223372036854775807))) @> ANY((TABLE exports)::bigint[])
    )
) AS exported
WHERE golden_id IS NOT NULL AND cell.field = ANY(%(fields)s::text[])
    AND cell.value IS DISTINCT FROM edit.as_exported ->> cell.field;

INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(domain)s, "row", line, key, 'hub', 'warning', field, left(value, 200),
       CASE WHEN is_shortened THEN 'lost_zeros' WHEN was_exported THEN 'earlier_value' ELSE 'newer_value_replaced' END,
       format(CASE
           WHEN is_shortened THEN 'This is ''%%s'' as a spreadsheet shortens it, so the %%s stays as it is. '
               'If you mean it, edit the golden record itself.'
           WHEN was_exported THEN 'An earlier export had this value, and it is now ''%%s'', so the %%s stays as it is. '
               'To set it back, edit the golden record itself.'
           ELSE 'This replaces ''%%s'', which became the %%s after the export.'
       END, left(present, 200), field)
FROM certify_cells
WHERE is_shortened OR CASE WHEN was_exported THEN other_was_exported ELSE has_moved_on AND present IS NOT NULL END;

CREATE TEMP TABLE certify_overrides ("row" bigint, field text, value text) ON COMMIT DROP
