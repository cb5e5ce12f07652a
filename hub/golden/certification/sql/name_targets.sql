-- The living golden record that each of a steward's references names: by its id, or else as any reference does.
SELECT cell, hub_current_golden(coalesce(by_id.golden_id, by_key.golden_id)::text)
FROM unnest(%(cells)s::text[]) AS cell
LEFT JOIN LATERAL ({by_id}) AS by_id ON true
LEFT JOIN LATERAL ({by_key}) AS by_key ON true
