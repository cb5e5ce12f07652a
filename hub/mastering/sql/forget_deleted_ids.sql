-- These records exist again.
UPDATE hub_masteredkey SET deleted_id = NULL WHERE golden_id = ANY (ARRAY(SELECT "row" FROM {plan}))
