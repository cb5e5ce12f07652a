-- What a batch did to a domain's golden records, and how many contributions it joined to others.
WITH changed AS (
    SELECT NOT (past.row -> 'ended')::boolean AS lived, past.row -> 'values' <> golden.values AS differs, golden.*
    FROM hub_superseded AS past,
    LATERAL (SELECT domain, "values", ended, merged_into FROM hub_goldenrecord WHERE id = past.record_id OFFSET 0) AS golden
    WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'golden'
        AND golden.domain = %(domain)s
)
SELECT count(*) FILTER (WHERE NOT lived AND NOT ended) + (
           SELECT count(*) FROM hub_goldenrecord
           WHERE id BETWEEN %(first_golden)s AND %(last_golden)s
               AND (location_id = %(location)s AND domain = %(domain)s AND NOT ended) IS TRUE
       ) AS created,
       count(*) FILTER (WHERE lived AND NOT ended AND differs) AS updated,
       count(*) FILTER (WHERE lived AND merged_into IS NOT NULL) AS merged,
       count(*) FILTER (WHERE lived AND ended AND merged_into IS NULL) AS ended,
       (
           SELECT count(*) FROM hub_link
           WHERE id BETWEEN %(first_link)s AND %(last_link)s AND (
               location_id = %(location)s AND domain = %(domain)s AND golden_id IS NOT NULL AND reason IS NOT NULL
               -- A row of `hub` that starts a mastered record has this reason, and joins nothing.
               AND NOT (reason ? 'returned' AND golden_id BETWEEN %(first_golden)s AND %(last_golden)s)
           ) IS TRUE
       ) + (
           SELECT count(*)
           FROM hub_superseded AS past,
           LATERAL (SELECT domain, golden_id, state, reason FROM hub_link WHERE id = past.record_id OFFSET 0) AS link
           WHERE past.location_id = %(location)s AND past.until = %(batch)s AND past.kind = 'link'
               AND link.domain = %(domain)s AND link.state = 'live' AND link.golden_id IS NOT NULL
               AND link.golden_id IS DISTINCT FROM past.golden_id AND link.reason IS NOT NULL
               AND coalesce(link.reason ->> 'steward', '') NOT IN ('create', 'split')
       ) AS linked
FROM changed
