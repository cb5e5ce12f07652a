-- Note the golden records that this pass is about to derive.
INSERT INTO mastering_derived
SELECT %(domain)s, golden_id, %(pass)s, bool_and(is_chosen) FROM certify_dirty WHERE domain = %(domain)s
GROUP BY golden_id
ORDER BY golden_id
