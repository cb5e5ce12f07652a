-- The faults as messages: errors first, in the order of the input, under the user's own sheets and headers.
WITH parts AS MATERIALIZED (
    SELECT position - 1 AS number, part ->> 'sheet' AS sheet, part -> 'columns' AS headers
    FROM jsonb_array_elements({parts}::jsonb) WITH ORDINALITY AS parts (part, position)
)
SELECT {location}::bigint, {batch}::bigint,
       row_number() OVER (ORDER BY CASE level WHEN 'error' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END, "row", fault.ctid),
       level, entity, key, coalesce(fault.sheet, parts.sheet), line,
       coalesce(parts.headers ->> field, regexp_replace(field, '^attributes\.', '')), value, code, message
FROM {faults} AS fault
LEFT JOIN parts ON parts.number = "row" >> {shift}
