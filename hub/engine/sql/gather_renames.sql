-- Add a round's renames to those of earlier rounds. After A to B and B to C, both A and B lead to C.
DELETE FROM {renames} WHERE "row" IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error');
UPDATE {gathered} AS earlier SET new_key = later.new_key FROM {renames} AS later WHERE later.key = earlier.new_key;
DELETE FROM {gathered} WHERE key IN (SELECT key FROM {renames});
INSERT INTO {gathered} TABLE {renames};
