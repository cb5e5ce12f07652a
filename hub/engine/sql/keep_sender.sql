-- Put each row's publisher in front of its keys in a reference to a domain.
UPDATE {rows} AS incoming SET attributes = attributes || jsonb_build_object(%(field)s::text, {sent})
WHERE attributes ->> %(field)s <> ''
