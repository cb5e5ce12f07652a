-- A cleaned time is in UTC if it ends in Z, and else in the zone of its site.
CASE WHEN right({sent}, 1) = 'Z' THEN {sent}::timestamptz
     ELSE NULLIF({sent}, '')::timestamp AT TIME ZONE place.zone END AS {alias}
