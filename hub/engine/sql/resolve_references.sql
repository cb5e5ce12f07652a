-- For each distinct cell of a reference: the ids that it names, and the keys that name nothing usable.
-- With `shares_rejection`, a target whose own row was rejected is unusable even if it exists.
DROP TABLE IF EXISTS {resolved};
CREATE TEMP TABLE {resolved} ON COMMIT DROP AS
WITH rejected AS (
    SELECT key, min(line) AS line FROM {faults} WHERE entity = %(target)s AND level = 'error' GROUP BY key
), found AS (
    SELECT item.cell, item.sent, {id} AS id, {time_zone}::text AS time_zone, {site} AS site,
           CASE WHEN {id} IS NULL OR (%(shares_rejection)s AND rejected.key IS NOT NULL) THEN
               jsonb_build_object('key', item.key, 'line', rejected.line, 'rejected', rejected.key IS NOT NULL)
           END AS unusable
    FROM batch_items AS item
    LEFT JOIN {renames} AS renamed ON renamed.key = item.key
    LEFT JOIN rejected ON rejected.key = item.key
    {find_target}
    ORDER BY item.cell, 3
)
SELECT min(sent) AS sent, {ids} AS ids, {attribute}::jsonb AS attribute, max(time_zone) AS time_zone,
       CASE WHEN min(site) = max(site) THEN min(site) END AS shared_site,
       jsonb_agg(unusable) FILTER (WHERE unusable IS NOT NULL) AS unusable
FROM found
GROUP BY cell;
DROP TABLE batch_items
