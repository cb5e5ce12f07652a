-- Note the golden records that this pass is about to derive.
INSERT INTO mastering_derived SELECT DISTINCT domain, golden_id, %(pass)s FROM certify_dirty WHERE domain = %(domain)s
