-- A row is rejected once, however many errors it has.
SELECT entity, count(DISTINCT "row") FROM {faults} WHERE level = 'error' AND "row" IS NOT NULL GROUP BY entity
