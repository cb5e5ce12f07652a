-- Take out of the plan the deletes of records that others refer to, and report each.
WITH needed AS (
    SELECT target, count(*) AS referrers, min(key) AS example
    FROM (SELECT {target} AS target, referrer.key FROM {table} AS referrer WHERE {among}) AS referring
    WHERE target IN (SELECT id FROM {plan} WHERE operation = 'delete')
    GROUP BY target
), kept AS (
    DELETE FROM {plan} USING needed WHERE id = needed.target RETURNING *
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(entity)s, "row", line, sent_key, publisher, %(level)s, 'key', sent_key, %(code)s,
       format('The %%s ''%%s'' stays, because it still has %%s. Delete or move %%s first.', %(entity)s, sent_key,
              CASE WHEN referrers = 1 THEN format('the %%s ''%%s''', %(one)s, example)
                   ELSE format('%%s %%s, such as ''%%s''', referrers, %(many)s, example) END,
              CASE WHEN referrers = 1 THEN 'that' ELSE 'those' END)
FROM kept
