-- Put the contributions that would close a circle in quarantine, unless they are there for another cause.
UPDATE certify_cleaned AS cleaned SET cause = 'circle', message = blamed.message
FROM unnest(%(ids)s::bigint[], %(messages)s::text[]) AS blamed (id, message)
WHERE blamed.id = cleaned.contribution_id AND cleaned.cause IS NULL
