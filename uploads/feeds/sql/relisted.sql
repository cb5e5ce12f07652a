-- The lists from which a delete took a record that this batch has restored, each with that record put back. A list that
-- a feed has delivered since then stays as that feed sent it.
CREATE TEMP TABLE feed_relisted ON COMMIT DROP AS
WITH restored AS MATERIALIZED (
    SELECT record_id AS id, (
        SELECT max(batch_id) FROM hub_change
        WHERE record_id = back.record_id AND entity = %(entity)s AND operation = 'delete'
    ) AS deleted_in
    FROM hub_change AS back
    WHERE batch_id = %(batch)s AND entity = %(entity)s AND operation = 'restore'
), listed AS MATERIALIZED (
    SELECT change.record_id AS referrer_id, change.batch_id AS deleted_in, target AS id
    FROM hub_change AS change, unnest({earlier_ids}) AS target
    WHERE change.batch_id = ANY (ARRAY(SELECT DISTINCT deleted_in FROM restored))
      AND change.entity = %(referrer)s AND change.operation = 'update'
), missing AS (
    SELECT referrer.id, {ids} AS present, array_agg(record.id) AS returned
    FROM listed
    JOIN restored USING (id, deleted_in)
    CROSS JOIN LATERAL (SELECT * FROM {table} AS referrer WHERE {owned} AND id = listed.referrer_id OFFSET 0) AS referrer
    CROSS JOIN LATERAL (SELECT * FROM {targets} WHERE id = listed.id OFFSET 0) AS record
    WHERE {fits} AND (
        SELECT bool_or((
            SELECT batch_id >= listed.deleted_in FROM uploads_deliveredrow
            WHERE feed_id = sender.feed AND beside = sender.beside AND key = referrer.key AND high IS NOT NULL
        ))
        FROM unnest(%(feeds)s::bigint[], %(besides)s::text[]) AS sender (feed, beside)
    ) IS NOT TRUE
    GROUP BY 1, 2
)
SELECT id, ARRAY(SELECT DISTINCT unnest(present || returned) ORDER BY 1) AS ids FROM missing
