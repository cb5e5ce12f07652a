-- An event's sources that are at another site. Version 0.1.0 left a moved source on its events, and those stay valid.
(SELECT min((SELECT key FROM hub_source WHERE id = listed.id AND site_id <> {site}))
 FROM unnest({sources}) AS listed (id)
 WHERE (stored.site_id = {site} AND listed.id = ANY (stored.source_ids)) IS NOT TRUE)
