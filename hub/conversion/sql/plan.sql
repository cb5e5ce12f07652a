-- Each record's attributes as they are to be. A text that is faulty, or meets another value in its field, is set aside.
CREATE TEMP TABLE {plan} ON COMMIT DROP AS
SELECT stored.id, stored.key, {publisher} AS publisher, NULL::bigint AS fingerprint, converted.text, place,
       CASE WHEN NOT fits THEN coalesce(converted.code, 'conflicting_value') END AS code,
       coalesce(converted.message, format(
           '''%%s'' differs from the %%s that the record has, ''%%s''.', left(converted.text, 60), %(field)s::text,
           left(others ->> %(field)s, 60)
       )) AS message,
       others || jsonb_build_object(place, CASE WHEN fits THEN typed ELSE to_jsonb(converted.text) END) AS attributes
FROM {converted} AS converted
JOIN {table} AS stored ON stored.id = converted.id AND stored.id = ANY (ARRAY(SELECT id FROM {converted})),
LATERAL (
    SELECT stored.attributes - %(holder)s::text AS others,
           CASE WHEN %(is_instant)s THEN to_jsonb(converted.value::timestamptz)
                WHEN %(is_reference)s THEN converted.value::jsonb ELSE to_jsonb(converted.value) END AS typed
) AS parts,
LATERAL (SELECT typed IS NOT NULL AND coalesce(others -> %(field)s = typed, true) AS fits) AS judged,
LATERAL (
    SELECT CASE WHEN fits THEN %(field)s WHEN %(is_set_aside)s THEN %(holder)s ELSE (
        SELECT name
        FROM generate_series(1, (SELECT count(*) + 1 FROM jsonb_object_keys(others))) AS number,
        format('%%s (%%s%%s)', %(field)s::text, %(set_aside)s::text, ' ' || nullif(number, 1)) AS name
        WHERE NOT others ? name
        LIMIT 1
    ) END AS place
    OFFSET 0
) AS placed
