-- A row that names a record which is itself waiting, as an event may name a meter, waits for the same.
INSERT INTO mastering_named ("row", key, field, waits_for, reason)
SELECT cell."row", cell.key, %(field)s, waiting.link_ids,
       format('Its %%s ''%%s'' waits for a record in quarantine.', %(target)s, item.key)
FROM (
    SELECT DISTINCT ON (key) "row", key, {sent} AS sent FROM {input} AS incoming
    WHERE {sent} IS NOT NULL AND key IS NOT NULL ORDER BY key, "row" DESC
) AS cell
CROSS JOIN unnest({items}) AS item (key)
JOIN hub_waitingrow AS waiting ON waiting.key = item.key
WHERE waiting.location_id = %(location)s AND waiting.entity = %(target)s AND waiting.until IS NULL AND {stored} IS NULL
