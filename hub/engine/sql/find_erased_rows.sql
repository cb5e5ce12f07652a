-- The sound rows that would give a record an erased key. Once a steward has let that record in, its rows pass.
WITH suspect AS MATERIALIZED (
    SELECT * FROM {input} AS incoming WHERE operation IS DISTINCT FROM 'delete' AND {was_erased}
)
SELECT incoming."row" FROM suspect AS incoming {stored}
WHERE stored.id IS NULL
    AND incoming."row" NOT IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error' AND "row" IS NOT NULL)
