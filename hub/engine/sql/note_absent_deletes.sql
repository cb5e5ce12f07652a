-- Take out the deletes of records that are not there, and say whether others remain.
WITH absent AS (
    DELETE FROM {plan} WHERE operation = 'delete' AND id IS NULL RETURNING *
), noted AS (
    INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
    SELECT %(entity)s, "row", line, sent_key, publisher, 'info', 'key', sent_key, 'nothing_to_delete',
           format('There is no %%s ''%%s'' to delete.', %(entity)s, sent_key)
    FROM absent
)
SELECT EXISTS (SELECT FROM {plan} WHERE operation = 'delete' AND id IS NOT NULL)
