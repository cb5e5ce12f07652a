-- Each value that the batch changed: what it can go back to, and any conflict. Report the conflicts.
-- A key may end in the tab that park_keys.sql added, which is no conflict.
CREATE TEMP TABLE {values} ON COMMIT DROP AS
SELECT id, key, publisher, item, possible,
       CASE WHEN is_gone THEN 'has been deleted since'
            WHEN now <> wrote THEN 'has been changed since, and keeps the later value'
            WHEN is_taken THEN 'keeps the present one, because another record now has that key'
            WHEN possible <> value AND item = ANY ({of_mastered}::text[]) THEN
                'referred to a record that has since been merged, and gives way to the survivor, or deleted, and is left out'
            WHEN possible <> value THEN 'referred to a record that has been deleted since, which is left out'
       END AS conflict,
       NOT is_gone AND now = wrote AND is_taken IS NOT TRUE
           AND NOT (possible = 'null' AND item = ANY ({required}::text[])) AS goes_back
FROM (
    SELECT change.record_id AS id, coalesce(stored.key, change.key) AS key, {publisher} AS publisher, item, value,
           stored.id IS NULL AS is_gone, change.after -> item AS wrote,
           coalesce(CASE item {stored_columns} ELSE stored.attributes -> substr(item, 12) END, 'null') AS now,
           CASE WHEN item = 'key' THEN {is_taken} END AS is_taken, {possible} AS possible
    FROM hub_change AS change
    LEFT JOIN LATERAL (SELECT * FROM {table} WHERE id = change.record_id LIMIT 1) AS stored ON true
    CROSS JOIN jsonb_each(change.before) AS earlier (item, value)
    WHERE change.batch_id = %(undone)s AND change.entity = %(history)s AND change.operation = 'update'
    OFFSET 0
) AS changed
WHERE is_gone OR now <> value;

INSERT INTO {faults} (entity, "row", key, publisher, level, field, value, code, message)
SELECT %(entity)s, id, key, publisher, 'warning', field, key, %(conflict)s,
       format('The %%s ''%%s'' does not get its earlier %%s back: it %%s.',
              %(entity)s, key, regexp_replace(field, '^attributes\.', ''), conflict)
FROM {values}, coalesce({fields} ->> item, item) AS field
WHERE conflict IS NOT NULL
