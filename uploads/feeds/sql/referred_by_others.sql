-- The `named` records to which something refers that this feed does not deliver.
SELECT id FROM (
    SELECT * FROM (SELECT {target} AS id, referrer.key FROM {table} AS referrer WHERE {owned}) AS referring
    WHERE id IN (SELECT id FROM named)
    OFFSET 0
) AS referring
WHERE (
    SELECT count(high) FROM uploads_deliveredrow
    WHERE feed_id = %(feed)s AND beside = {referrer_beside} AND key = referring.key
) = 0
