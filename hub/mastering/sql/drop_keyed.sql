-- Take the golden records that now have a key off the list of those that need one.
DELETE FROM mastering_keyless AS keyless WHERE (SELECT is_held FROM hub_masteredkey WHERE golden_id = keyless.golden_id)
