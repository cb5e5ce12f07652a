-- Whether the domain needs another pass.
SELECT EXISTS (SELECT FROM certify_due WHERE domain = %(domain)s)
    OR EXISTS (SELECT FROM certify_dirty WHERE domain = %(domain)s)
