-- A declared list is stored as a cell would hold it: items separated by ';', in quotes if they hold ';' or '"'.

CREATE OR REPLACE FUNCTION hub_items(cell text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN strpos(cell, '"') > 0 THEN ARRAY(
    SELECT coalesce(replace(found[1], '""', '"'), found[2])
    FROM regexp_matches(cell, '"((?:[^"]|"")*)"|([^;]+)', 'g') AS found
) ELSE string_to_array(cell, ';') END;

CREATE OR REPLACE FUNCTION hub_cell(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT string_agg(CASE WHEN item ~ '[;"]' THEN '"' || replace(item, '"', '""') || '"' ELSE item END, ';')
    FROM unnest(items) AS item
);
