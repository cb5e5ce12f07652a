-- The positions that a query gives, end to end in blocks.
SELECT string_agg(int8send(position), '') FROM ({found}) AS found (position) GROUP BY position >> 16
