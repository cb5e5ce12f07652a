-- Later work has changed the event's site or sources, and going back would give it a source of another site.
(planned.site_id, planned.source_ids) IS DISTINCT FROM (stored.site_id, stored.source_ids)
AND (SELECT bool_or(site_id <> planned.site_id) FROM hub_source WHERE id = ANY (planned.source_ids))
AND (stored.id, stored.site_id, coalesce(stored.source_ids, '{{}}')) NOT IN (
    SELECT id, site_id, coalesce(source_ids, '{{}}') FROM ({states}) AS as_written
)
