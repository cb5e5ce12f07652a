-- The first of an event's sources that is at another site. Sources that the stored event already has are let through:
-- either this batch moves them and then takes them off the event, or version 0.1.0 left them there.
(SELECT min((SELECT key FROM hub_source WHERE id = listed.id AND site_id <> {site}))
 FROM unnest({sources}) AS listed (id)
 WHERE (stored.site_id = {site} AND listed.id = ANY (stored.source_ids)) IS NOT TRUE)
