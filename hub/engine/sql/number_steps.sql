-- Number the keys that repeat, and the sound rows of each in the order of their arrival.
CREATE TEMP TABLE {steps} ON COMMIT DROP AS
SELECT *, dense_rank() OVER (ORDER BY {identity}) AS chain,
       row_number() OVER (PARTITION BY {identity} ORDER BY "row") AS step
FROM {repeated} AS incoming
WHERE NOT faulty;

CREATE INDEX ON {steps} (chain, step);
