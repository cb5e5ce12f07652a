-- Plan each row that would change a record or breaks a rule, with the record as it is to be. Then count them.
WITH planned AS (
    INSERT INTO {plan}
    SELECT incoming."row", incoming.line, incoming.publisher, incoming.key, stored.id, incoming.fingerprint,
           CASE WHEN incoming.operation = 'delete' THEN 'delete' WHEN stored.id IS NULL THEN 'create' ELSE 'update' END,
           CASE WHEN {any_broken} THEN ARRAY[{faults_of_row}]::json[] END,
           coalesce(incoming.new_key, incoming.key), {columns}
    FROM {input} AS incoming {joins}
    WHERE {differs} OR {any_broken}
    RETURNING operation = 'create' AS creates, operation = 'update' AS updates, broken IS NOT NULL AS is_broken
)
SELECT count(*), bool_or(creates), bool_or(updates), bool_or(is_broken) FROM planned
