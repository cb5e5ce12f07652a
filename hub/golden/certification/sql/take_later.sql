-- Make the links due that waited for an entity which the batch has written since.
WITH later AS (DELETE FROM certify_later WHERE domain = %(domain)s RETURNING *)
INSERT INTO certify_due TABLE later
