-- The links of this pass that have no golden record because of a reference, and have no fault of their own.
SELECT link_id FROM certify_cleaned
WHERE cause IS NULL AND (SELECT golden_id IS NULL AND cause = 'unknown_reference' FROM hub_link WHERE id = link_id)
