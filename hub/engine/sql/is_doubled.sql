-- The clock shows this local time twice. PostgreSQL takes the later, so try the offset of the day before.
CASE WHEN right({sent}, 1) NOT IN ('Z', '') THEN (
    CASE WHEN ({instant} - interval '24 hours') AT TIME ZONE times.zone > {sent}::timestamp - interval '24 hours'
    THEN ({instant} - (({instant} - interval '24 hours') AT TIME ZONE times.zone - {sent}::timestamp + interval '24 hours'))
         AT TIME ZONE times.zone = {sent}::timestamp END
) END
