-- The listed changes, numbered for paging.
SELECT {location}::bigint, {batch}::bigint, row_number() OVER (), changes.*
FROM ({changes}) AS changes
