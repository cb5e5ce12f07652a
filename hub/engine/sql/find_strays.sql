-- Find the events that list a source of another site. Give each its list without those sources, and a warning.
CREATE TEMP TABLE {strays} ON COMMIT DROP AS
SELECT id, key, array_agg(listed ORDER BY listed) FILTER (WHERE NOT is_stray) AS {column},
       array_agg(listed_key ORDER BY listed_key) FILTER (WHERE is_stray) AS stray_keys
FROM (
    SELECT referrer.id, referrer.key, target.id AS listed, target.key AS listed_key,
           target.site_id <> referrer.site_id AND {is_concerned} AS is_stray
    -- Planned by itself, this uses an index. Otherwise each event of the hub might be compared with every site in the list.
    FROM (SELECT * FROM {table} AS referrer WHERE {among} AND referrer.{column} IS NOT NULL OFFSET 0) AS referrer
    CROSS JOIN LATERAL (SELECT id, key, site_id FROM {targets} WHERE id = ANY (referrer.{column}) OFFSET 0) AS target
) AS items
GROUP BY id, key
HAVING bool_or(is_stray);

INSERT INTO {faults} (entity, key, level, field, value, code, message)
SELECT %(entity)s, key, 'warning', %(field)s, stray, 'source_moved',
       format('The %%s ''%%s'' has moved to another site, and is taken off the %%s ''%%s''.', %(target)s, stray, %(entity)s, key)
FROM {strays}, unnest(stray_keys) AS stray
ORDER BY key, stray;
