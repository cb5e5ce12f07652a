-- Leave two fields as they are if taking one back would break a rule, such as an end before its start.
WITH kept AS (
    UPDATE {plan} AS planned SET {first} = stored.{first}, {second} = stored.{second}
    FROM {table} AS stored
    WHERE stored.id = planned.id AND stored.id = ANY (ARRAY(SELECT id FROM {plan})) AND {broken}
    RETURNING stored.id, stored.key
)
INSERT INTO {faults} (entity, "row", key, level, field, value, code, message)
SELECT %(entity)s, id, key, 'warning', {field}, key, %(conflict)s,
       format('The %%s ''%%s'' is not taken back in full: with its later changes, %%s.', %(entity)s, key, {cause})
FROM kept
