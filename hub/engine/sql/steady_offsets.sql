-- The seconds by which each zone is ahead of UTC on its day; NULL if its clocks change within a day of that.
SELECT coalesce(array_agg(CASE WHEN ahead = later THEN extract(epoch FROM ahead)::integer END ORDER BY position), '{{}}')
FROM unnest(string_to_array(%(zone)s, ','), string_to_array(%(day)s, ',')::integer[])
         WITH ORDINALITY AS asked (zone, day, position),
     LATERAL (SELECT (date 'epoch' + day - 1)::timestamp AS eve, (date 'epoch' + day + 2)::timestamp AS after) AS around,
     LATERAL (
         SELECT (eve AT TIME ZONE 'UTC') - (eve AT TIME ZONE zone) AS ahead,
                (after AT TIME ZONE 'UTC') - (after AT TIME ZONE zone) AS later
     ) AS offsets
