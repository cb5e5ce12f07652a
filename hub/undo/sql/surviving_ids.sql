-- Ids of mastered records. For one that has been deleted: the record that it was merged into, if any.
(
    SELECT {aggregate} FROM (
        SELECT coalesce((SELECT id FROM {table} WHERE id = earlier_id), (
            SELECT (SELECT id FROM {table} AS survivor WHERE {owned} AND survivor.key = successor.key)
            FROM hub_masteredkey AS held
            JOIN hub_masteredkey AS successor ON successor.golden_id = hub_current_golden(held.golden_id::text)::bigint
            WHERE held.location_id = {location} AND held.domain = {target} AND held.is_held AND held.deleted_id = earlier_id
                AND held.key = (
                    SELECT key FROM hub_change WHERE record_id = earlier_id AND entity = {target} ORDER BY batch_id DESC LIMIT 1
                )
        )) AS id
        FROM unnest({ids}) AS earlier_id
    ) AS found
    WHERE id IS NOT NULL
)
