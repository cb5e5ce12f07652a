-- The rows of `hub` that name a record, each with that record's golden values and, as `said`, the contribution of `hub`
-- to it.
CREATE TEMP TABLE mastering_own ON COMMIT DROP AS
SELECT incoming."row", incoming.line, incoming.key, incoming.new_key, incoming.operation, held.golden_id,
       golden.id <> held.golden_id AS is_former_key, golden.values, said.attributes AS said,
       count(*) OVER (PARTITION BY incoming.key) > 1 AS is_repeated
FROM {input} AS incoming
CROSS JOIN LATERAL (
    SELECT golden_id FROM hub_masteredkey
    WHERE location_id = %(location)s AND domain = %(domain)s AND key = incoming.key AND is_held OFFSET 0
) AS held
CROSS JOIN LATERAL (
    SELECT id, "values" FROM hub_goldenrecord
    WHERE id = (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = held.golden_id) OFFSET 0
) AS golden
LEFT JOIN LATERAL (
    SELECT attributes FROM hub_contribution
    WHERE location_id = %(location)s AND domain = %(domain)s AND publisher = 'hub' AND key = incoming.key OFFSET 0
) AS said ON true
WHERE incoming.publisher = 'hub'
