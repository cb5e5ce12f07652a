-- For each distinct cell of a reference: the ids that it names, and the keys that name nothing usable.
DROP TABLE IF EXISTS {resolved};
CREATE TEMP TABLE {resolved} ON COMMIT DROP AS
WITH rejected AS (
    SELECT key, min(line) AS line FROM {faults} WHERE entity = %(target)s AND level = 'error' GROUP BY key
)
SELECT cell.sent,
       array_agg(DISTINCT target.id) FILTER (WHERE target.id IS NOT NULL) AS ids,
       max({time_zone}) AS time_zone,
       CASE WHEN min({site}) = max({site}) THEN min({site}) END AS shared_site,
       jsonb_agg(jsonb_build_object('key', item.key, 'line', rejected.line, 'rejected', rejected.key IS NOT NULL))
           FILTER (WHERE target.id IS NULL OR rejected.key IS NOT NULL) AS unusable
FROM (SELECT DISTINCT {field} COLLATE "C" AS sent FROM {input} WHERE {field} <> '') AS cell
CROSS JOIN unnest(string_to_array(cell.sent, chr(31))) AS item (key)
LEFT JOIN {renames} AS renamed ON renamed.key = item.key
LEFT JOIN rejected ON rejected.key = item.key
{find_target}
GROUP BY cell.sent
