-- Add the renames that a round applied, and follow them from the keys that earlier rounds left.
DELETE FROM {renames} WHERE "row" IN (SELECT "row" FROM {faults} WHERE entity = %(entity)s AND level = 'error');
UPDATE {gathered} AS earlier SET new_key = later.new_key FROM {renames} AS later WHERE later.key = earlier.new_key;
DELETE FROM {gathered} WHERE key IN (SELECT key FROM {renames});
INSERT INTO {gathered} TABLE {renames};
