-- Requests in the columns of a change. A create goes by the key of its record's first link, where an erase finds it.
SELECT {domain}::text AS entity,
       coalesce((sent ->> 'key') COLLATE "C", (
           SELECT (array_agg(key ORDER BY id))[1] FROM hub_link
           WHERE golden_id = (SELECT golden_id FROM hub_request WHERE id = request.id)
       )) AS key,
       'request' AS operation, publisher, NULL::text AS before,
       (jsonb_strip_nulls(jsonb_build_object('operation', request.operation, 'reason', sent -> 'reason'))
           || jsonb_build_object('attributes', coalesce(told, '{{}}') || coalesce(sent -> 'fields', '{{}}')))::text AS after
FROM ({rendered}) AS request
ORDER BY id
