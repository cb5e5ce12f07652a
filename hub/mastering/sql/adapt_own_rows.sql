-- Adapt the rows of `hub` for the upsert. First drop the rejected ones, which need no further check.
WITH rejected AS (
    DELETE FROM mastering_own WHERE "row" IN (SELECT "row" FROM {faults} WHERE entity = %(domain)s AND level = 'error')
    RETURNING "row"
)
DELETE FROM {input} WHERE "row" IN (TABLE rejected);

INSERT INTO mastering_renames SELECT DISTINCT %(domain)s, golden_id, key, new_key FROM mastering_own WHERE new_key IS NOT NULL;

-- Where `hub` has no contribution yet, it gets one, under the new key if the row renames. The operation is set, because
-- a load that only updates would otherwise reject the row as a create.
UPDATE {input} AS incoming SET key = coalesce(incoming.new_key, incoming.key), new_key = NULL, operation = 'upsert'
FROM mastering_own AS own
WHERE own."row" = incoming."row" AND own.said IS NULL
    AND (own.new_key IS NOT NULL OR own."row" >> %(shift)s = ANY (%(only_update)s::bigint[]));

-- Drop the cells that only repeat what another publisher gave the record, so that `hub` does not claim them. That is
-- why an export, uploaded again, changes nothing.
UPDATE {input} AS incoming
SET attributes = (
    SELECT jsonb_object_agg(cell.key, cell.value)
    FROM (SELECT {cells} AS cells OFFSET 0) AS record, jsonb_each(incoming.attributes) AS cell
    WHERE own.said ? cell.key OR (cell.value <> 'null' AND cell.value IS DISTINCT FROM record.cells -> cell.key)
)
FROM mastering_own AS own
WHERE own."row" = incoming."row" AND NOT own.is_repeated AND NOT %(is_edit)s
    AND NOT coalesce(own.said, '{{}}') ?& ARRAY(SELECT jsonb_object_keys(jsonb_strip_nulls(incoming.attributes)));

DELETE FROM {input} AS incoming USING mastering_own AS own
WHERE own."row" = incoming."row" AND own.said IS NULL AND own.new_key IS NULL AND NOT %(is_edit)s
    AND jsonb_strip_nulls(coalesce(incoming.attributes, '{{}}')) = '{{}}' AND NOT own.is_repeated
