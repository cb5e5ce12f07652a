-- Of all the batch's renames, keep those whose old key no record has now.
TRUNCATE {renames};
INSERT INTO {renames} SELECT incoming.* FROM {gathered} AS incoming {find_holder} WHERE holder.id IS NULL;
