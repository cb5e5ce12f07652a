-- The present key of the plain record that a key names, in the columns of named_golden.sql.
SELECT target, NULL::bigint AS link_id, false AS is_quarantined, target AS watched
FROM (SELECT {key} AS target OFFSET 0) AS found
