-- A key without what people and spreadsheets change by accident: letter case, a number's leading zeros, and `.0`.
-- LIKE comes first because it is many times as fast as the pattern.
CASE WHEN key LIKE '0%%' OR key LIKE '%%.0'
    THEN regexp_replace(lower(key COLLATE "default"), '^0*([0-9]+)(\.0)?$', '\1')
    ELSE lower(key COLLATE "default")
END COLLATE "C"
