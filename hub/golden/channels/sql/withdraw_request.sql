-- Remove a request, and give the golden record that it is about now.
DELETE FROM hub_request AS request WHERE id = %(id)s AND location_id = %(location)s
RETURNING coalesce(
    (SELECT golden_id FROM hub_link WHERE id = request.link_id),
    (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = request.golden_id)
)
