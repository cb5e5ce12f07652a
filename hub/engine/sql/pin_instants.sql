-- Replace each repeated row's local times by the instants that they meant when the row came.
UPDATE {repeated} AS incoming
SET {assignments} attributes = incoming.attributes || (walked.instants - %(typed)s::text[])
FROM {walked} AS walked
WHERE walked."row" = incoming."row" AND walked.instants <> '{{}}'
