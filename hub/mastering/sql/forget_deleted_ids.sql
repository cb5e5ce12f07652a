-- Clear the note that these records are deleted, since they have been restored.
UPDATE hub_masteredkey SET deleted_id = NULL WHERE golden_id = ANY (ARRAY(SELECT "row" FROM {plan}))
