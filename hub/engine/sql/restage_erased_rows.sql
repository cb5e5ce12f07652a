-- Put the rows that take_erased_rows.sql gave into an input table. Gives the names of their columns and attributes.
WITH kept AS (
    SELECT number, cells || jsonb_build_object('attributes', coalesce(cells ->> 'attributes', '{{}}')::jsonb) AS cells
    FROM jsonb_array_elements(%(rows)s::jsonb) WITH ORDINALITY AS each (cells, number)
), added AS (
    INSERT INTO {input}
    SELECT restaged.* FROM kept, jsonb_populate_record(NULL::{input}, cells || jsonb_build_object('row', number)) AS restaged
)
SELECT ARRAY(SELECT DISTINCT jsonb_object_keys(cells || (cells -> 'attributes')) FROM kept)
