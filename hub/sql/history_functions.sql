-- Functions that work on the flat objects of history.

-- Later objects overwrite earlier ones, member by member.
CREATE OR REPLACE AGGREGATE hub_merged(jsonb) (SFUNC = jsonb_concat, STYPE = jsonb);

-- Attributes with those of a change laid over them.
CREATE OR REPLACE FUNCTION hub_attributes(attributes jsonb, change jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF change IS NULL OR position('"attributes.' IN change::text) = 0 THEN
        RETURN coalesce(attributes, '{}');
    END IF;
    RETURN jsonb_strip_nulls(coalesce(attributes, '{}') || (
        SELECT coalesce(jsonb_object_agg(substr(key, 12), value), '{}')
        FROM jsonb_each(change) WHERE starts_with(key, 'attributes.')
    ));
END $$;

-- A record's value, by the name that a change has for it.
CREATE OR REPLACE FUNCTION hub_value(record jsonb, name text) RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(
    CASE WHEN starts_with(name, 'attributes.') THEN record -> 'attributes' -> substr(name, 12) ELSE record -> name END,
    'null'
);

-- One side of a change whose history has expired: the names of its fields, and only the values that identify the record.
CREATE OR REPLACE FUNCTION hub_without_values(side jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT jsonb_object_agg(key, CASE WHEN key IN ('key', 'created_batch_id') THEN value END) FROM jsonb_each(side)
$$;
