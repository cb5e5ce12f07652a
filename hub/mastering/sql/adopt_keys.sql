-- Draw a golden id for each record that has none, and give it the record's key.
CREATE TEMP TABLE {adopted} ON COMMIT DROP AS
SELECT record.id AS record_id, key, created_batch_id, publisher, {cells} AS sent,
       nextval('hub_goldenrecord_id_seq') AS golden_id, nextval('hub_link_id_seq') AS link_id
FROM (
    SELECT * FROM {table} AS record
    WHERE {owned} AND NOT EXISTS (
        SELECT FROM hub_masteredkey
        WHERE location_id = %(location)s AND domain = %(domain)s AND key = record.key AND is_held
    )
    ORDER BY id
) AS record;

INSERT INTO hub_masteredkey (location_id, domain, golden_id, key, link_id)
SELECT %(location)s, %(domain)s, golden_id, key, link_id FROM {adopted}
