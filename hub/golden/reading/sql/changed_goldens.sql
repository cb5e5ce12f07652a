-- The golden records that existed before a batch, and that it changed, merged, ended or brought back.
SELECT id, {domain}::text AS entity, id::text COLLATE "C" AS key, 'golden' AS operation, NULL::text AS publisher,
       difference.before::text, difference.after::text
FROM ({versions}) AS changed, LATERAL (
    SELECT jsonb_object_agg(name, old -> name) AS before, jsonb_object_agg(name, CASE
        WHEN name <> ALL({references}::text[]) THEN new -> name
        ELSE to_jsonb((
            SELECT string_agg(shown, ';' ORDER BY shown)
            FROM unnest(string_to_array(new ->> name, ';')) AS item,
            LATERAL (SELECT CASE WHEN item::bigint > {first_golden} THEN 'new' ELSE item END AS shown) AS outcome
        ))
    END) AS after
    FROM (SELECT hub_shown_golden(changed.before) AS old, hub_shown_golden(changed.after) AS new OFFSET 0) AS sides,
    jsonb_object_keys(old || new) AS name
    WHERE old -> name IS DISTINCT FROM new -> name
) AS difference
WHERE (changed.after).domain = {domain} AND difference.after IS NOT NULL
