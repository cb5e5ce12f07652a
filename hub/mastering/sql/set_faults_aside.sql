-- Put an empty table in the place of the batch's faults.
ALTER TABLE {faults} RENAME TO mastering_input_faults;
CREATE TEMP TABLE {faults} (LIKE mastering_input_faults) ON COMMIT DROP
