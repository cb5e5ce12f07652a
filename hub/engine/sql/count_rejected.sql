-- Count each entity's rejected rows. A row with several errors counts once.
SELECT entity, count(DISTINCT "row") FROM {faults} WHERE level = 'error' AND "row" IS NOT NULL GROUP BY entity
