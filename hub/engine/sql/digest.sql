-- A sum does not depend on the order of the rows.
SELECT concat(count(*), ':', sum(hash_record_extended(shown, 0))) FROM ({rows}) AS shown
