-- Warn of each new record whose key is an earlier one's, but for letter case or what a spreadsheet does to a number.
WITH created AS MATERIALIZED (
    SELECT key, {sender} AS sender, {loose} AS loose
    FROM {table} WHERE id BETWEEN %(first)s AND %(last)s AND created_batch_id = %(batch)s
), earlier (key, sender, loose, alike_in) AS (
    SELECT key, {sender}, {loose}, 'key' FROM hub_change
    WHERE batch_id = %(batch)s AND entity = %(history_name)s AND operation = 'delete'
    UNION ALL {earlier}
), twins AS MATERIALIZED (
    SELECT DISTINCT ON (created.key, sender) created.key, sender, earlier.key AS earlier_key, alike_in
    FROM created JOIN earlier USING (loose, sender)
    WHERE earlier.key <> created.key
    ORDER BY created.key, sender, earlier.key
)
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT DISTINCT ON (twins.key, twins.sender)
       %(entity)s, "row", line, twins.key, nullif(twins.sender, ''), 'warning', alike_in, twins.key, 'similar_key',
       CASE alike_in
           WHEN 'key' THEN format('''%%s'' makes a new %%s beside ''%%s''. If it is the same one, write its key that way.',
                                  twins.key, %(entity)s, earlier_key)
           ELSE format('The %%s ''%%s'' already has this %%s. If it is the same one, give the row that key.',
                       %(entity)s, earlier_key, alike_in)
       END
FROM twins
LEFT JOIN (SELECT "row", line, key, {sender} AS sender FROM {input}) AS incoming USING (key, sender)
ORDER BY twins.key, twins.sender, "row"
