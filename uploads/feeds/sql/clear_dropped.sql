-- Make the rows that lack an item clear it, where their record has a value that the feed wrote.
UPDATE {input} AS incoming
SET {clear}
WHERE incoming.operation IS NULL AND {lacks} AND (
    SELECT CASE WHEN hub_value(to_jsonb(record), %(item)s::text) <> 'null' THEN {wrote_it} END
    FROM {records} AS record
    WHERE {is_own} AND record.key = incoming.key
)
