-- Take requests off the channel, and link the keys that come with creates. Each request is written once.
WITH given AS MATERIALIZED (
    SELECT request.ctid, request.id, request.link_id, request.operation, request.publisher, ack.key, is_open, has_new_key,
           coalesce(golden.merged_into, golden.id) AS golden_id,
           -- Any key that needs more than a new link changes master data, for example by joining two golden records.
           CASE WHEN has_new_key AND (NOT golden.ended OR golden.deleted OR golden.undone)
               AND request.id <> ALL(%(repeating_a_key)s::bigint[])
               AND NOT EXISTS (
                   SELECT FROM hub_link
                   WHERE location_id = %(location)s AND domain = %(domain)s AND key = ack.key AND publisher = %(publisher)s
                   OFFSET 0
               )
               AND NOT (%(single_link)s AND EXISTS (
                   SELECT FROM hub_link
                   WHERE golden_id = golden.id AND (state = 'live' AND publisher = %(publisher)s) IS TRUE OFFSET 0
               ))
               AND NOT (%(is_referred_to)s AND EXISTS (
                   SELECT FROM hub_reference WHERE location_id = %(location)s AND target = %(domain)s AND key = ack.key
                   OFFSET 0
               ))
           THEN nextval('hub_link_id_seq') END AS new_link_id,
           (NOT golden.ended AND golden.values = jsonb_strip_nulls(request.told)) IS NOT TRUE AS has_moved_on
    FROM unnest(%(ids)s::bigint[], string_to_array(%(keys)s, E'\n', '')) AS ack (id, key)
    CROSS JOIN LATERAL (SELECT ctid, * FROM hub_request WHERE id = ack.id OFFSET 0) AS request
    CROSS JOIN LATERAL (
        SELECT (acked_at IS NULL OR state = 'parked') AND state <> 'unread' AS is_open,
               -- A request that has a link and no ack was linked by recognising its values. Its ack overrules that.
               operation = 'create' AND ack.key IS NOT NULL AND (link_id IS NULL OR (
                   acked_at IS NULL AND ack.key <> (SELECT key FROM hub_link WHERE id = request.link_id)
               )) AS has_new_key
    ) AS judged
    LEFT JOIN LATERAL (
        SELECT * FROM hub_goldenrecord WHERE has_new_key AND id = request.golden_id OFFSET 0
    ) AS golden ON true
    WHERE request.location_id = %(location)s AND request.domain = %(domain)s AND request.publisher = %(publisher)s
        AND request.read_at IS NOT NULL
), earlier AS MATERIALIZED (
    SELECT earlier.*, given.id AS later_id, given.operation AS later_operation
    FROM given, LATERAL (
        SELECT ctid, id, operation, state, told IS NOT NULL AND acked_at < now() - %(window)s AS is_old
        FROM hub_request WHERE link_id = given.link_id AND (id < given.id) IS TRUE OFFSET 0
    ) AS earlier
    WHERE given.link_id IS NOT NULL AND is_open
), answered AS MATERIALIZED (
    SELECT ctid, new_link_id, is_open FROM given WHERE is_open OR new_link_id IS NOT NULL
    UNION ALL
    -- Earlier updates of the same record go too, because applying one of them afterwards would bring back older values.
    SELECT ctid, NULL, true FROM earlier WHERE state = 'read' AND operation = 'update' AND later_operation <> 'reject'
), acked AS (
    UPDATE hub_request AS request
    SET state = 'acked', sent = NULL, error = NULL, link_id = coalesce(new_link_id, link_id),
        acked_at = CASE WHEN is_open THEN clock_timestamp() ELSE acked_at END
    FROM answered WHERE answered.ctid = request.ctid AND request.ctid = ANY(ARRAY(SELECT ctid FROM answered))
), made AS (
    SELECT id, new_link_id AS link_id, publisher, key, golden_id FROM given WHERE new_link_id IS NOT NULL
), linked AS ({insert_links})
SELECT jsonb_build_object(
    'acked', count(*) FILTER (WHERE is_open),
    -- Each request and key that a batch has to link.
    'involved', jsonb_agg(jsonb_build_array(id, key)) FILTER (WHERE has_new_key AND new_link_id IS NULL),
    -- Golden records with a new link: those that others may refer to, and those that differ from what was told.
    'referred_to', jsonb_agg(golden_id) FILTER (WHERE new_link_id IS NOT NULL AND %(is_referred_to)s),
    'moved_on', jsonb_agg(golden_id) FILTER (WHERE new_link_id IS NOT NULL AND has_moved_on),
    -- Requests whose record has told values from before the echo window.
    'after_old_told', (SELECT jsonb_agg(DISTINCT later_id) FROM earlier WHERE is_old)
)
FROM given
