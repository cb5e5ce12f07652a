-- What was changed in a record while its entity was not mastered becomes an override, and so stays.
UPDATE hub_goldenrecord AS golden
SET overrides = nullif(coalesce(golden.overrides, '{{}}') || coalesce((
    SELECT jsonb_object_agg(field, changed.values -> field)
    FROM jsonb_object_keys(golden.values || changed.values) AS field
    WHERE golden.values -> field IS DISTINCT FROM changed.values -> field
), '{{}}'), '{{}}')
FROM (
    SELECT held.golden_id, {values} AS "values"
    FROM {table} AS record
    JOIN hub_masteredkey AS held ON held.key = record.key
    CROSS JOIN LATERAL (SELECT {cells} AS sent OFFSET 0) AS whole
    WHERE {owned} AND held.location_id = %(location)s AND held.domain = %(domain)s AND held.is_held
        AND (record.created_batch_id > {since} OR record.id IN (
            SELECT record_id FROM hub_change
            WHERE location_id = %(location)s AND entity = %(domain)s AND batch_id > {since}
        ))
) AS changed
WHERE golden.id = changed.golden_id
