-- The records that the batch created or restored, and that are still there.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT id AS "row", NULL::bigint AS line, {publisher} AS publisher, key AS sent_key, id, 'delete' AS operation
FROM (
    SELECT id, key, publisher FROM {table}
    WHERE id BETWEEN {first} AND {last} AND created_batch_id = %(undone)s AND {in_scope}
    UNION ALL
    SELECT id, key, publisher FROM {table} WHERE id = ANY (ARRAY(
        SELECT record_id FROM hub_change WHERE batch_id = %(undone)s AND entity = %(history)s AND operation = 'restore'
    ))
) AS stored
