-- The records that a batch has created, a page at a time and column by column.
SELECT {entity} AS entity, row_to_json(page)::text AS columns
FROM generate_series({first}::bigint, {last}, {page}) AS page_start
CROSS JOIN LATERAL (SELECT {columns} FROM ({documents}) AS document HAVING count(*) > 0) AS page
