-- A row's zone, and each of its times as sent and as an instant. OFFSET 0 stops PostgreSQL from computing each at every use.
CROSS JOIN LATERAL (
    SELECT *, {instants} FROM (SELECT coalesce({site_zone}, {location_zone}) AS zone, {locals} OFFSET 0) AS place OFFSET 0
) AS times
