-- Have these links certified again.
INSERT INTO certify_due (domain, link_id) SELECT %(domain)s, id FROM ({links}) AS link
