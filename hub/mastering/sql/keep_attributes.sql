-- A record keeps the columns that are no fields too, so they survive as fields do.
UPDATE certify_cleaned AS cleaned
SET "values" = cleaned.values || (SELECT attributes - %(fields)s::text[] FROM hub_contribution WHERE id = contribution_id)
WHERE (SELECT attributes - %(fields)s::text[] <> '{{}}' FROM hub_contribution WHERE id = contribution_id)
