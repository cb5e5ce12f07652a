-- A value in a publisher's own codes, or NULL if the publisher has no code for it or for one of its items.
-- `codes` lists the codes of each value. Of several, the publisher is told the one that it `sent`, or else the first.
CREATE OR REPLACE FUNCTION hub_code_for(value text, codes jsonb, is_list boolean, sent text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT CASE WHEN count(chosen.code) < count(*) THEN NULL
        WHEN is_list THEN hub_cell(array_agg(chosen.code)) ELSE min(chosen.code) END
    FROM unnest(CASE WHEN is_list THEN hub_items(value) ELSE ARRAY[value] END) AS item
    LEFT JOIN LATERAL (
        SELECT code FROM jsonb_array_elements_text(codes -> item) WITH ORDINALITY AS listed (code, place)
        ORDER BY ltrim(lower(code), '0') IN (
            SELECT ltrim(lower(trim(own)), '0')
            FROM unnest(CASE WHEN is_list THEN hub_items(sent) ELSE ARRAY[sent] END) AS own
        ) IS NOT TRUE, place
        LIMIT 1
    ) AS chosen ON true
);
