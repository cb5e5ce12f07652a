-- The key itself if a record has it, and else the present key of the record that was last renamed from it.
coalesce(
    (SELECT key FROM {table} AS named WHERE {owned} AND named.key = {key}),
    (
        SELECT (SELECT key FROM {table} WHERE id = renamed.record_id) FROM hub_change AS renamed
        WHERE renamed.key = {key} AND before ? 'key' AND operation = 'update'
            AND (location_id = {location} AND entity = {entity}) IS TRUE
        ORDER BY batch_id + 0 DESC LIMIT 1
    )
)
