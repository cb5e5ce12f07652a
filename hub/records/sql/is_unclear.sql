-- Whether the clocks skip or repeat this local time. A skipped one does not convert back to itself. For a repeated one
-- PostgreSQL takes the later instant, so the offset of the day before is tried too.
({instant} AT TIME ZONE {zone} <> {local} OR
 CASE WHEN ({instant} - interval '24 hours') AT TIME ZONE {zone} > {local} - interval '24 hours' THEN (
     {instant} - (({instant} - interval '24 hours') AT TIME ZONE {zone} - {local} + interval '24 hours')
 ) AT TIME ZONE {zone} = {local} END)
