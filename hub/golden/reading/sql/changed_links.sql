-- The links that a batch moved or decided, and its new ones that joined a golden record or went to quarantine.
SELECT id, {domain}::text AS entity, key, 'link' AS operation, publisher, before::text, after::text
FROM (
    SELECT id, (after).key, (after).publisher, hub_place(before, NULL) AS before,
           hub_place(after, {first_golden}) AS after
    FROM ({versions}) AS changed
    WHERE (after).domain = {domain} AND id < {first} AND (after).state = 'live'
        AND ((before).golden_id, (before).cause) IS DISTINCT FROM ((after).golden_id, (after).cause)
    UNION ALL
    SELECT id, key, publisher, NULL, hub_place(link::hub_link, {first_golden})
    FROM ({states}) AS link
    WHERE first_batch = {batch} AND (reason IS NOT NULL OR cause IS NOT NULL)
) AS change
