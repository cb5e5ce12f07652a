-- The clock never shows this local time.
CASE WHEN right({sent}, 1) NOT IN ('Z', '') THEN {instant} AT TIME ZONE times.zone <> {sent}::timestamp END
