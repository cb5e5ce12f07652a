-- A chunk of the work, with a column for each field as its publisher sent it.
COPY (
    SELECT link_id, contribution_id, publisher, key, published, is_new, pinned_to, {fields}
    FROM certify_work AS work,
    LATERAL (SELECT attributes || '{{}}' AS attributes FROM hub_contribution
        WHERE id = work.contribution_id OFFSET 0) AS sent
    WHERE number BETWEEN {first} AND {last}
) TO STDOUT (FORMAT csv)
