-- List what the batch did to a domain's links and golden records.
CREATE TEMP TABLE {shown} ON COMMIT DROP AS {changes}
