-- Take a reference that closes a circle out of a link's values. Its contribution keeps it.
UPDATE hub_link SET "values" = "values" - %(field)s, claims = claims - %(field)s WHERE id = %(link)s
