-- A chunk of contributions, each with its link or the id that its link is to have, and its fields as they were sent.
-- A key that was deleted returns to its golden record if a steward's split put it there, or if matching is off.
SELECT coalesce(link.id, acked.id, nextval('hub_link_id_seq')) AS link_id, sent.id AS contribution_id, publisher, key,
       coalesce(link.id, acked.id) IS NULL AS is_new,
       CASE WHEN is_pinned OR ({by_key} AND returns_to IS NOT NULL) THEN (
           SELECT id FROM hub_goldenrecord AS golden
           WHERE id = returns_to AND CASE WHEN is_pinned THEN NOT deleted ELSE NOT ended END AND NOT EXISTS (
               SELECT FROM hub_link
               WHERE golden_id = golden.id AND state = 'live' AND publisher = sent.publisher
                   AND publisher = ANY({single_link}::text[])
               OFFSET 0
           )
       ) END AS pinned_to,
       {needs_a_look} AS needs_a_look, {undeclared} AS undeclared, {fields}
FROM unnest({firsts}::bigint[], {lasts}::bigint[]) AS ids (first, last)
CROSS JOIN LATERAL (
    -- A large value is stored compressed. Concatenating an empty object unpacks it once, and not again for each field.
    SELECT id, publisher, key, attributes || '{{}}' AS attributes
    FROM hub_contribution WHERE id BETWEEN first AND last ORDER BY id OFFSET 0
) AS sent
LEFT JOIN LATERAL (SELECT id FROM hub_link WHERE {has_links} AND contribution_id = sent.id OFFSET 0) AS link ON true
LEFT JOIN LATERAL (
    SELECT max(id) FILTER (WHERE state = 'live' AND contribution_id IS NULL) AS id,
           (array_agg(golden_id ORDER BY id DESC) FILTER (WHERE state = 'deleted'))[1] AS returns_to,
           bool_or(pinned) FILTER (WHERE state = 'deleted') AS is_pinned
    FROM hub_link
    WHERE location_id = {location} AND domain = {domain} AND key = sent.key AND publisher = sent.publisher
    HAVING {has_links} AND link.id IS NULL
) AS acked ON true
