-- The damaged rows with an unknown key. Their real key may have slipped into another column.
SELECT count(*) FROM {differences} WHERE status = 'new' AND high = %(broken)s
