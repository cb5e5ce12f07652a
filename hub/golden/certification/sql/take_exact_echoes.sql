-- A shortcut for the commonest echo: a publisher sends back exactly what its one open request told it. That makes no
-- claim and changes no request. So the link takes the values, the request is deleted, and nothing is derived.
SELECT set_config('assay.echoing', 'on', true);

CREATE TEMP TABLE certify_echoed ON COMMIT DROP AS
WITH echoed AS MATERIALIZED (
    SELECT link.ctid AS link_row, request.ctid AS request_row, cleaned.contribution_id, cleaned.values
    FROM certify_cleaned AS cleaned
    CROSS JOIN LATERAL (
        SELECT ctid, link_id, operation, state, told, acked_at, count(*) OVER () AS open_requests FROM hub_request
        WHERE link_id = cleaned.link_id AND (told IS NOT NULL) IS TRUE
        OFFSET 0
    ) AS request
    CROSS JOIN LATERAL (SELECT ctid, * FROM hub_link WHERE id = request.link_id OFFSET 0) AS link
    WHERE published AND NOT is_new AND cleaned.cause IS NULL AND cleaned.unsure IS NULL
        AND open_requests = 1 AND request.state = 'acked' AND request.acked_at IS NOT NULL
        AND (request.operation = 'create' OR request.acked_at < %(opened)s)
        AND link.state = 'live' AND link.key = cleaned.key AND link.golden_id IS NOT NULL
        AND link.cause IS NULL AND link.unsure IS NULL AND cleaned.values <> link.values
        -- `hub_supersede` counts on this: here a link without values is one that only an ack has named.
        AND CASE WHEN link.values = '{{}}' THEN link.requested AND link.contribution_id IS NULL
                AND cleaned.values = jsonb_strip_nulls(request.told)
            ELSE cleaned.values = jsonb_strip_nulls(link.values || request.told) END
), done AS (
    DELETE FROM hub_request WHERE ctid = ANY(ARRAY(SELECT request_row FROM echoed))
), taken AS (
    UPDATE hub_link AS link
    SET contribution_id = echoed.contribution_id, "values" = echoed.values,
        claims = CASE WHEN link.claims IS NULL AND link.values = '{{}}' THEN '{{}}' ELSE hub_all_claims(link) END
    FROM echoed
    WHERE echoed.link_row = link.ctid AND link.ctid = ANY(ARRAY(SELECT link_row FROM echoed))
    RETURNING link.id, link.publisher, link.key
)
TABLE taken;

SELECT set_config('assay.echoing', '', true)
