-- The records that the batch created or restored, and that are still there.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT id AS "row", NULL::bigint AS line, {publisher} AS publisher, key AS sent_key, id, 'delete' AS operation
FROM (
    SELECT id, key, publisher FROM {table} WHERE id BETWEEN {first} AND {last} AND created_batch_id = %(undone)s
    UNION ALL
    SELECT stored.id, stored.key, stored.publisher
    FROM hub_change AS change JOIN {table} AS stored ON stored.id = change.record_id
    WHERE change.batch_id = %(undone)s AND change.entity = %(entity)s AND change.operation = 'restore'
) AS stored
