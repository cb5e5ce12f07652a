-- Each row that would change a record or breaks a rule, with the record as it is to be.
SELECT incoming."row", incoming.line, incoming.publisher, incoming.key AS sent_key, stored.id, incoming.fingerprint,
       CASE WHEN incoming.operation = 'delete' THEN 'delete' WHEN stored.id IS NULL THEN 'create' ELSE 'update' END
           AS operation,
       CASE WHEN {any_broken} THEN ARRAY[{faults_of_row}]::json[] END AS broken,
       coalesce(incoming.new_key, incoming.key) AS key, {columns}
FROM {input} AS incoming {joins}
WHERE {differs} OR {any_broken}
