-- The faults as messages: errors first, in the order of the input, under the user's own sheets and headers.
-- OFFSET 0 keeps the parts' headers out of the sort.
WITH parts AS MATERIALIZED (
    SELECT position - 1 AS number, part ->> 'sheet' AS sheet, part -> 'columns' AS headers
    FROM jsonb_array_elements({parts}::jsonb) WITH ORDINALITY AS parts (part, position)
)
SELECT {location}::bigint, {batch}::bigint,
       row_number() OVER (ORDER BY CASE level WHEN 'error' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END, "row", found),
       level, entity, key, sheet, line, header, value, code, message
FROM (
    SELECT "row", fault.ctid AS found, level, entity, key, coalesce(fault.sheet, parts.sheet) AS sheet, line,
           coalesce(parts.headers ->> field, regexp_replace(field, '^attributes\.', '')) AS header, value, code, message
    FROM {faults} AS fault
    LEFT JOIN parts ON parts.number = "row" >> {shift}
    OFFSET 0
) AS placed
