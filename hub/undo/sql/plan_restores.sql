-- Each deleted record that can come back. Report those that cannot, or not whole.
WITH deleted AS (
    SELECT change.record_id AS id, record.publisher, record.created_batch_id, possible.*,
           CASE WHEN (SELECT true FROM {table} WHERE id = change.record_id) THEN 'it is back already'
                WHEN {is_taken} THEN 'another record now has its key'
                WHEN {lacks_needed} THEN {needed} END AS obstacle,
           {loses_references} AS loses_references
    FROM hub_change AS change
    CROSS JOIN jsonb_populate_record(NULL::{table}, change.before) AS record
    CROSS JOIN LATERAL (SELECT {possible} OFFSET 0) AS possible
    WHERE change.batch_id = %(undone)s AND change.entity = %(history)s AND change.operation = 'delete'
), reported AS (
    INSERT INTO {faults} (entity, "row", key, publisher, level, value, code, message)
    SELECT %(entity)s, id, key, publisher, 'warning', key, %(conflict)s, format(
        'The %%s ''%%s'' %%s.', %(entity)s, key,
        coalesce('does not come back, because ' || obstacle, 'comes back without the records that have been deleted since')
    )
    FROM deleted
    WHERE obstacle IS NOT NULL OR loses_references
)
INSERT INTO {plan}
SELECT id, NULL, publisher, key, id, 'restore', created_batch_id, attributes, {columns}
FROM deleted AS record
WHERE obstacle IS NULL
