-- Rows of a preview, numbered for paging.
SELECT {location}::bigint, {batch}::bigint, row_number() OVER (), listed.* FROM ({rows}) AS listed
