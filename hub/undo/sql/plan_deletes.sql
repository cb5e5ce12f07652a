-- Plan to delete what the batch created.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT id AS "row", NULL::bigint AS line, {publisher} AS publisher, key AS sent_key, id, 'delete' AS operation
FROM ({created}) AS stored
