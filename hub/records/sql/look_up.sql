-- What a reference's key names. The branches are in order of precedence, and the first row ends the search.
-- The keys of `hub` in a mastered entity are the records' own, so for that sender they come first.
SELECT NULL::bigint AS link_id, golden_id FROM hub_masteredkey
WHERE {is_mastered} AND {sender} = 'hub' AND location_id = {location} AND domain = {domain} AND key = {key} AND is_held
UNION ALL
SELECT link.* FROM hub_link_named({location}, {domain}, {history}, {sender}, {key}) AS link
UNION ALL
SELECT link.* FROM hub_link_named({location}, {domain}, {history}, {default_publisher}, {key}) AS link
UNION ALL
SELECT NULL, golden_id FROM hub_masteredkey
WHERE {is_mastered} AND location_id = {location} AND domain = {domain} AND key = {key} AND is_held
UNION ALL
-- An own key that a renamed record had.
SELECT NULL, held.golden_id
FROM (
    SELECT record_id FROM hub_change
    WHERE {is_mastered} AND key = {key} AND before ? 'key' AND operation = 'update'
        AND (location_id = {location} AND entity = {domain}) IS TRUE
    ORDER BY batch_id + 0 DESC LIMIT 1
) AS renamed, LATERAL (
    SELECT golden_id FROM hub_masteredkey
    WHERE location_id = {location} AND domain = {domain} AND is_held
        AND key = (SELECT key FROM {records} WHERE id = renamed.record_id)
    OFFSET 0
) AS held
UNION ALL
SELECT NULL, golden_id FROM hub_masteredkey
WHERE {is_mastered} AND starts_with({key}, 'hub:')
    AND location_id = {location} AND domain = {domain} AND key = substr({key}, 5) AND is_held
UNION ALL
SELECT NULL, id FROM hub_goldenrecord
WHERE NOT {is_mastered} AND id = substring({key} FROM '^hub:([0-9]{{1,18}})$')::bigint
    AND (location_id = {location} AND domain = {domain}) IS TRUE
UNION ALL
SELECT link.* FROM hub_link_named(
    {location}, {domain}, {history}, substring({key} FROM '^([^:]+):'), substring({key} FROM '^[^:]+:(.+)$')
) AS link
LIMIT 1
