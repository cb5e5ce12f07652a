-- A row is rejected once, however many errors it has.
SELECT entity, count("row") FROM (SELECT DISTINCT entity, "row" FROM {faults} WHERE level = 'error') AS rejected
GROUP BY entity HAVING count("row") > 0
