-- The edits in which the steward changed a cell, numbered. '' empties a field.
CREATE TEMP TABLE certify_changed_rows ON COMMIT DROP AS
SELECT row_number() OVER () AS number, "row", line, key, golden_id, "values", changed.cells
FROM certify_edits JOIN (
    SELECT "row", jsonb_object_agg(field, coalesce(value, '')) AS cells FROM certify_cells
    WHERE NOT was_exported AND is_shortened IS NOT TRUE
    GROUP BY "row"
) AS changed USING ("row")
