-- The attributes of the records that hold outdated ids, with keys in their place.
SELECT id, NULL AS publisher, NULL::bigint AS fingerprint, jsonb_strip_nulls({attributes}) AS attributes
FROM {table} AS stored
WHERE {among} AND {is_outdated}
