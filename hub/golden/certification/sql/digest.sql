-- A sum does not depend on the order of the changes.
SELECT concat(count(*), ':', sum(hash_record_extended(ROW(entity, key, operation, publisher, before, after), 0)))
FROM {shown}
