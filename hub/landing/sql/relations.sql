-- The tables and views of a location's schema, with their comments and columns.
SELECT class.relname, obj_description(class.oid, 'pg_class'),
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
FROM pg_depend AS member JOIN pg_class AS class ON class.oid = member.objid
WHERE member.refclassid = 'pg_namespace'::regclass AND member.refobjid = to_regnamespace(%(schema)s)
  AND member.classid = 'pg_class'::regclass AND class.relkind::text = %(kind)s
