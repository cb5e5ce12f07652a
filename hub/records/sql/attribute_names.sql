-- The names of an entity's stored attributes, other than those already known. A NULL limit looks at every record.
SELECT DISTINCT jsonb_object_keys(attributes - %(known)s::text[])
FROM (
    SELECT attributes FROM {table} WHERE location_id = %(location)s AND {chosen} LIMIT %(limit)s
) AS records
WHERE attributes <> '{{}}';
