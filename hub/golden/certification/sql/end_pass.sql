-- Make way for the next pass.
DROP TABLE IF EXISTS certify_cleaned, certify_decided, certify_revised, certify_changes
