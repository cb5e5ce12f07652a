-- Leave the golden records that still need a key.
DELETE FROM mastering_keyless AS keyless WHERE (SELECT is_held FROM hub_masteredkey WHERE golden_id = keyless.golden_id)
