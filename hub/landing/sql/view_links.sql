-- The view `links`: which publisher's record belongs to which golden record.
SELECT link.domain::text AS entity, coalesce(held.key::text, link.golden_id::text) AS golden_id,
       link.publisher::text, link.key::text, (link.reason ->> 'probability')::double precision AS probability,
       link.first_batch AS first_batch_id
FROM hub_link AS link
LEFT JOIN hub_masteredkey AS held ON held.golden_id = link.golden_id
WHERE link.location_id = {location} AND link.domain = ANY({domains}::text[]) AND link.state = 'live'
    AND NOT (SELECT ended FROM hub_goldenrecord WHERE id = link.golden_id)
