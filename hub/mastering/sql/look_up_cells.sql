-- Look up each distinct cell of a reference, and put the records' own keys in its place. An unknown key stays as it is,
-- for the engine to report. `any_senders_keys` has the cell as PUBLISHER:KEY, which means the same from any sender.
CREATE TEMP TABLE mastering_cells ON COMMIT DROP AS
SELECT sender, sent, {own_keys} AS own_keys, {any_senders_keys} AS any_senders_keys,
       array_agg(link_id ORDER BY link_id) FILTER (WHERE link_id IS NOT NULL) AS link_ids,
       array_agg(golden_id ORDER BY golden_id) FILTER (WHERE link_id IS NULL AND golden_id IS NOT NULL) AS golden_ids,
       array_agg(link_id) FILTER (WHERE waits) AS waits_for,
       min(format('Its %%s ''%%s'' is in quarantine.', %(target)s, key)) FILTER (WHERE waits) AS reason
FROM (
    SELECT cell.*, item.key, named.*, link.golden_id IS NULL AND link.state = 'live' AS waits,
           coalesce(link.publisher || ':' || link.key, 'hub:' || record.key, item.key) AS any_senders_key,
           coalesce(record.key, item.key) AS own_key
    FROM (
        SELECT DISTINCT coalesce(publisher, %(publisher)s, 'hub') COLLATE "C" AS sender, {sent} COLLATE "C" AS sent
        FROM {input} AS incoming WHERE {sent} <> ''
    ) AS cell
    CROSS JOIN unnest({items}) AS item (key)
    LEFT JOIN LATERAL ({named}) AS named ON true
    LEFT JOIN LATERAL (SELECT * FROM hub_link WHERE id = named.link_id OFFSET 0) AS link ON true
    LEFT JOIN LATERAL (
        SELECT key FROM hub_masteredkey WHERE golden_id = hub_current_golden(named.golden_id::text)::bigint OFFSET 0
    ) AS record ON true
    OFFSET 0
) AS items
GROUP BY sender, sent;

INSERT INTO mastering_named
SELECT DISTINCT ON (key) "row", key, coalesce(new_key, key), %(field)s, link_ids, golden_ids, any_senders_keys,
       waits_for, reason
FROM {input} AS incoming
LEFT JOIN mastering_cells AS cell ON cell.sender = coalesce(publisher, %(publisher)s, 'hub') AND cell.sent = {sent}
WHERE {sent} IS NOT NULL AND key IS NOT NULL
    AND NOT EXISTS (SELECT FROM {faults} WHERE "row" = incoming."row" AND entity = %(entity)s AND level = 'error')
ORDER BY key, "row" DESC;

UPDATE {input} AS incoming SET {assignment}
FROM mastering_cells AS cell
WHERE cell.own_keys <> cell.sent AND cell.sender = coalesce(publisher, %(publisher)s, 'hub') AND cell.sent = {sent};

DROP TABLE mastering_cells
