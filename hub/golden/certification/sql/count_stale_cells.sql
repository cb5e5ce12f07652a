-- The cells that the steward left alone while their golden record changed.
SELECT count(*) FROM certify_cells WHERE was_exported AND NOT other_was_exported
