-- Copy out the rows whose key stands on another row too.
CREATE TEMP TABLE {repeated} ON COMMIT DROP AS
SELECT incoming.*, faulty."row" IS NOT NULL AS faulty
FROM {input} AS incoming
LEFT JOIN (SELECT DISTINCT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error') AS faulty USING ("row")
WHERE ({identity}) IN (SELECT {identity} FROM {input} AS incoming GROUP BY {identity} HAVING count(*) > 1)
