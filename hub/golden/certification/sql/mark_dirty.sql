-- Mark these golden records as dirty, so that the next pass derives their values and requests.
INSERT INTO certify_dirty (domain, golden_id, regrouped, shrunk)
SELECT %(domain)s, id, %(regrouped)s, %(shrunk)s FROM ({goldens}) AS golden
