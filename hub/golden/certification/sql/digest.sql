-- A digest of the changes. It is a sum of hashes, so their order does not matter.
SELECT concat(count(*), ':', sum(hash_record_extended(ROW(entity, key, operation, publisher, before, after), 0)))
FROM {shown}
