-- The clock shows this local time twice. PostgreSQL takes the later, so try the offset of the day before.
CASE WHEN ({instant} - interval '24 hours') AT TIME ZONE times.zone > {local} - interval '24 hours' THEN (
    {instant} - (({instant} - interval '24 hours') AT TIME ZONE times.zone - {local} + interval '24 hours')
) AT TIME ZONE times.zone = {local} END
