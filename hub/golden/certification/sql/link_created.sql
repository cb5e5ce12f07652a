-- Link the records that a publisher made for create requests, and mark those requests as acked. Gives the golden ids.
WITH made AS (
    SELECT request.id, coalesce(given.link_id, nextval('hub_link_id_seq')) AS link_id, given.key, request.publisher,
           (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = request.golden_id) AS golden_id
    FROM unnest(%(requests)s::bigint[], %(links)s::bigint[], %(keys)s::text[]) AS given (id, link_id, key),
    LATERAL (SELECT * FROM hub_request WHERE id = given.id OFFSET 0) AS request
), answered AS (
    UPDATE hub_request AS request
    SET link_id = made.link_id, state = 'acked', sent = NULL, error = NULL
    FROM made WHERE made.id = request.id AND request.id = ANY(%(requests)s::bigint[])
)
{insert_links}
RETURNING golden_id
