-- Drop the tables of this pass, so that the next can create them.
DROP TABLE IF EXISTS certify_cleaned, certify_decided, certify_revised, certify_changes, certify_echoed
