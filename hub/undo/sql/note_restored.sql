-- Note the keys of the records that are to come back, so that hooks see them in their children.
INSERT INTO {drawn} SELECT key, id, false FROM {plan} WHERE operation = 'restore'
