-- Keep the warnings about the records, and put the batch's faults back in their place.
INSERT INTO mastering_input_faults (entity, key, level, field, value, code, message)
SELECT entity, key, level, field, value, code, message FROM {faults} WHERE level = 'warning';

DROP TABLE {faults};
ALTER TABLE mastering_input_faults RENAME TO {faults}
