-- The day on which each instant falls in its zone.
SELECT array_agg(to_char(instant AT TIME ZONE zone, 'YYYY-MM-DD') ORDER BY position)
FROM unnest(string_to_array(%(zone)s, ','), string_to_array(%(instant)s, ',')::timestamptz[])
         WITH ORDINALITY AS asked (zone, instant, position)
