-- Requests in the columns of a change. A create has no key yet, and goes by its golden id.
SELECT {domain}::text AS entity, coalesce(sent ->> 'golden_id', sent ->> 'key') COLLATE "C" AS key,
       'request' AS operation,
       publisher, NULL::text AS before,
       (jsonb_strip_nulls(sent - 'fields' - 'changed' - 'golden_id')
           || jsonb_build_object('attributes', sent -> 'fields'))::text AS after
FROM ({rendered}) AS request
ORDER BY id
