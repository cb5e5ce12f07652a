-- The clock never shows this local time.
({instant} AT TIME ZONE times.zone <> {local})
