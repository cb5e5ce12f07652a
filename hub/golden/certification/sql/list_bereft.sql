-- The golden records that may have lost a claim. A copy is a record that a publisher made for a create request.
CREATE TEMP TABLE certify_bereft ON COMMIT DROP AS
SELECT dirty.id, members.*
FROM (
    SELECT DISTINCT golden_id AS id FROM certify_dirty
    WHERE domain = %(domain)s AND regrouped AND (
        shrunk OR golden_id = ANY(%(split_off)s::bigint[])
        OR (golden_id < %(first_golden)s AND (SELECT ended FROM hub_goldenrecord WHERE id = golden_id))
    )
) AS dirty, LATERAL (
    SELECT bool_and(requested) IS NOT FALSE AS has_only_copies,
           bool_or(hub_all_claims(link) @? '$.*[0] ? (@ > 0)') IS TRUE AS has_claims
    FROM hub_link AS link WHERE golden_id = dirty.id AND state = 'live'
) AS members
