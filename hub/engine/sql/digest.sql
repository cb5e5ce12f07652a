-- A hash of the rows. It is a sum, so that their order does not matter.
SELECT concat(count(*), ':', sum(hash_record_extended(shown, 0))) FROM ({rows}) AS shown
