-- Mark these links as due, so that the next pass certifies them again.
INSERT INTO certify_due (domain, link_id) SELECT %(domain)s, id FROM ({links}) AS link
