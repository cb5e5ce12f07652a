-- Have the values and requests of these golden records derived.
INSERT INTO certify_dirty (domain, golden_id, regrouped, shrunk)
SELECT %(domain)s, id, %(regrouped)s, %(shrunk)s FROM ({goldens}) AS golden
