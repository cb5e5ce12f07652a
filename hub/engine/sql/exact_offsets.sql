-- The seconds by which each zone is ahead of UTC at its local time; NULL if that time is unclear.
SELECT array_agg(CASE WHEN {is_unclear} THEN NULL ELSE extract(epoch FROM local - (instant AT TIME ZONE 'UTC'))::integer END
                 ORDER BY position)
FROM unnest(string_to_array(%(zone)s, ','), string_to_array(%(clock)s, ',')::timestamp[])
         WITH ORDINALITY AS asked (zone, local, position),
     LATERAL (SELECT local AT TIME ZONE zone AS instant) AS resolved
