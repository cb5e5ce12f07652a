-- The entities of which a load has rows, with the columns of their landing tables.
SELECT entity, ARRAY(
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = to_regclass(%(schema)s || '.' || quote_ident('landing_' || entity)) AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
)
FROM assay_landed_entities(%(location)s, %(load)s) AS entity
