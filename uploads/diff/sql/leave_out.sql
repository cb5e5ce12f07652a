-- A key whose row is in doubt in either file is neither new, nor updated, nor removed.
DELETE FROM {differences}
WHERE key IN (SELECT key FROM {old} WHERE differs UNION SELECT key FROM {new} WHERE differs)
