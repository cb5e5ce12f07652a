-- Records that a batch created or restored, each as a change.
SELECT {entity} AS entity, record.id, record.key, 'create' AS operation, record.publisher, NULL AS before,
       (SELECT row_to_json(document) FROM (SELECT {document}) AS document)::text AS after
FROM ({states}) AS record
WHERE {condition}
