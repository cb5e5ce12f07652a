-- Add the undeclared attributes to the cleaned values, so that they reach the golden record as fields do.
UPDATE certify_cleaned AS cleaned
SET "values" = cleaned.values || (SELECT attributes - %(fields)s::text[] FROM hub_contribution WHERE id = contribution_id)
WHERE (SELECT attributes - %(fields)s::text[] <> '{{}}' FROM hub_contribution WHERE id = contribution_id)
