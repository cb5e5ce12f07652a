-- List this batch's changes.
CREATE TEMP TABLE batch_shown ON COMMIT DROP AS {changes}
