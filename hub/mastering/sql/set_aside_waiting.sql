-- Move the sound rows of each key that has to wait out of the input, folded into one. Gives how many rows and keys.
-- Rows that contradict each other stay for the engine to reject, and so does a delete with all that came before it.
WITH waiting AS (
    SELECT key, array_agg(DISTINCT link_id) AS link_ids, min(reason) AS reason
    FROM mastering_named, unnest(waits_for) AS link_id
    GROUP BY key
), of_keys AS (
    SELECT incoming.*, faulty."row" IS NOT NULL AS is_faulty,
           max("row") FILTER (WHERE operation = 'delete') OVER of_key AS deleted_at, max("row") OVER of_key AS last,
           min(ROW({compared})::text) OVER of_key = max(ROW({compared})::text) OVER of_key AS agree
    FROM {input} AS incoming
    LEFT JOIN (SELECT DISTINCT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error') AS faulty USING ("row")
    WHERE key IN (SELECT key FROM waiting)
    WINDOW of_key AS (PARTITION BY key)
), taken AS (
    SELECT * FROM of_keys WHERE NOT is_faulty AND "row" > coalesce(deleted_at, -1) AND (agree OR %(may_differ)s)
), folded AS (
    SELECT key, max("row") AS "row", max(line) AS line, hub_merged(attributes ORDER BY "row") AS attributes,
           hub_merged((
               SELECT jsonb_object_agg(name, cell) FROM jsonb_each(jsonb_strip_nulls(to_jsonb(taken))) AS each (name, cell)
               WHERE name = ANY ({typed}::text[] || '{{new_key, publisher}}')
           ) ORDER BY "row") AS typed
    FROM taken
    WHERE %(combines)s OR "row" = last
    GROUP BY key
), named AS (
    SELECT key, jsonb_object_agg(field, any_senders_keys) FILTER (WHERE field = ANY ({typed}::text[])) AS typed,
           jsonb_object_agg(field, any_senders_keys) FILTER (WHERE field <> ALL ({typed}::text[])) AS declared
    FROM mastering_named WHERE any_senders_keys IS NOT NULL AND key IN (SELECT key FROM waiting) GROUP BY key
), stored AS (
    INSERT INTO hub_waitingrow (location_id, entity, key, link_ids, since, cells)
    SELECT %(location)s, %(entity)s, key, link_ids, %(batch)s,
           jsonb_strip_nulls(jsonb_build_object('publisher', %(publisher)s::text))
               || coalesce(folded.typed, '{{}}') || coalesce(named.typed, '{{}}')
               || jsonb_build_object('attributes', coalesce(attributes, '{{}}') || coalesce(declared, '{{}}'))
    FROM folded JOIN waiting USING (key) LEFT JOIN named USING (key)
), warned AS (
    INSERT INTO {faults} (entity, "row", line, key, level, code, message)
    SELECT %(entity)s, "row", line, key, 'warning', 'unknown_reference',
           format('The %%s ''%%s'' waits. %%s It follows by itself once that is settled.', %(entity)s, key, reason)
    FROM folded JOIN waiting USING (key)
), unnamed AS (
    DELETE FROM mastering_named WHERE key IN (SELECT key FROM folded)
), removed AS (
    DELETE FROM {input} WHERE "row" IN (SELECT "row" FROM taken WHERE key IN (SELECT key FROM folded))
    RETURNING key
)
SELECT count(*), count(DISTINCT key) FROM removed
