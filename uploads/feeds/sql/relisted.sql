-- The lists that lost a record by the delete which this batch has reversed, with that record again.
-- Where a feed has delivered the list since, the list stays as that feed says.
CREATE TEMP TABLE feed_relisted ON COMMIT DROP AS
WITH restored AS MATERIALIZED (
    SELECT back.id, back.deleted_in FROM {returning} AS back
    WHERE back.id IN (
        SELECT record_id FROM hub_change WHERE batch_id = %(batch)s AND entity = %(history)s AND operation = 'restore'
    )
), listed AS MATERIALIZED (
    SELECT change.record_id AS referrer_id, change.batch_id AS deleted_in, target::bigint AS id
    FROM hub_change AS change, jsonb_array_elements_text(nullif(change.before -> %(item)s::text, 'null')) AS target
    WHERE change.batch_id = ANY (ARRAY(SELECT DISTINCT deleted_in FROM restored))
      AND change.entity = %(referrer)s AND change.operation = 'update'
), missing AS (
    SELECT referrer.id, referrer.{column} AS present, array_agg(record.id) AS returned
    FROM listed
    JOIN restored USING (id, deleted_in)
    CROSS JOIN LATERAL (SELECT * FROM {table} AS referrer WHERE {owned} AND id = listed.referrer_id OFFSET 0) AS referrer
    CROSS JOIN LATERAL (SELECT * FROM {records} WHERE id = listed.id OFFSET 0) AS record
    WHERE {fits} AND (
        SELECT bool_or((
            SELECT batch_id >= listed.deleted_in FROM uploads_deliveredrow
            WHERE feed_id = sender.feed AND beside = sender.beside AND key = referrer.key AND high IS NOT NULL
        ))
        FROM unnest(%(feeds)s::bigint[], %(besides)s::text[]) AS sender (feed, beside)
    ) IS NOT TRUE
    GROUP BY referrer.id, referrer.{column}
)
SELECT id, ARRAY(SELECT DISTINCT unnest(present || returned) ORDER BY 1) AS {column} FROM missing
