-- Rows of hub_link or hub_goldenrecord as they stood after a batch.
SELECT version.*
FROM ({rows}) AS present
LEFT JOIN LATERAL (
    SELECT "row" FROM hub_superseded WHERE record_id = present.id AND kind = {kind} AND until > {batch}
    ORDER BY until LIMIT 1
) AS past ON true
CROSS JOIN jsonb_populate_record(present::{table}, coalesce(past.row, '{{}}')) AS version
WHERE present.first_batch <= {batch}
