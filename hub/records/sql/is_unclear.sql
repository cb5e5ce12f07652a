-- The clock never shows this local time, or shows it twice. PostgreSQL takes the later of two, so try the offset of
-- the day before.
({instant} AT TIME ZONE {zone} <> {local} OR
 CASE WHEN ({instant} - interval '24 hours') AT TIME ZONE {zone} > {local} - interval '24 hours' THEN (
     {instant} - (({instant} - interval '24 hours') AT TIME ZONE {zone} - {local} + interval '24 hours')
 ) AT TIME ZONE {zone} = {local} END)
