-- Warn where an edit has set a value that does not survive.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(domain)s, "row", line, link.key, 'hub', 'warning', field, edited.attributes ->> field, 'outranked', format(
    'The %%s stays as it is, because an override or another publisher''s value comes first. A steward can override it.',
    field
)
FROM {input} AS edited,
LATERAL (
    SELECT * FROM hub_link
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = coalesce(edited.new_key, edited.key) OFFSET 0
) AS link,
LATERAL (SELECT "values" FROM hub_goldenrecord WHERE id = link.golden_id OFFSET 0) AS golden,
jsonb_object_keys(edited.attributes) AS field
WHERE link.publisher = 'hub' AND link.state = 'live' AND link.cause IS NULL
    AND link.values -> field IS DISTINCT FROM golden.values -> field
    AND "row" NOT IN (SELECT "row" FROM {faults} WHERE level = 'error' AND "row" IS NOT NULL)
