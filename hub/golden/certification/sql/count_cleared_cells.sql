-- For each field, in how many golden records the edits empty it.
SELECT field, count(*) FROM certify_overrides JOIN certify_edits USING ("row") WHERE value = '' GROUP BY field
