-- Move the rows of a continuous load into another load. Their senders go with them, each named once.
WITH {moves}, senders AS (DELETE FROM hub_sender WHERE load_id = %(from)s RETURNING *)
INSERT INTO hub_sender (location_id, load_id, actor, sent_at)
SELECT location_id, %(to)s, actor, min(sent_at) FROM senders GROUP BY location_id, actor
