-- For each distinct cell of a reference: the ids that it names, and the keys that name nothing usable.
-- Cells are numbered, as numbers sort and group in half the time of their text.
DROP TABLE IF EXISTS {resolved};
CREATE TEMP TABLE {resolved} ON COMMIT DROP AS
WITH rejected AS (
    SELECT key, min(line) AS line FROM {faults} WHERE entity = %(target)s AND level = 'error' GROUP BY key
), item AS (
    SELECT row_number() OVER () AS cell, sent, unnest(string_to_array(sent, chr(31))) AS key
    FROM (SELECT DISTINCT {field} COLLATE "C" AS sent FROM {input} WHERE {field} <> '') AS cells
), found AS (
    SELECT item.cell, item.sent, target.id, {time_zone} AS time_zone, {site} AS site,
           CASE WHEN target.id IS NULL OR rejected.key IS NOT NULL THEN
               jsonb_build_object('key', item.key, 'line', rejected.line, 'rejected', rejected.key IS NOT NULL)
           END AS unusable
    FROM item
    LEFT JOIN {renames} AS renamed ON renamed.key = item.key
    LEFT JOIN rejected ON rejected.key = item.key
    {find_target}
    ORDER BY item.cell, target.id
)
SELECT min(sent) AS sent, array_agg({once} id) FILTER (WHERE id IS NOT NULL) AS ids, max(time_zone) AS time_zone,
       CASE WHEN min(site) = max(site) THEN min(site) END AS shared_site,
       jsonb_agg(unusable) FILTER (WHERE unusable IS NOT NULL) AS unusable
FROM found
GROUP BY cell
