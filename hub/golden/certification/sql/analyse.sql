-- Refresh the statistics. If another location's batch holds a table it is skipped, as that batch's statistics will do.
ANALYZE (SKIP_LOCKED) hub_link (id, location_id, domain, key, golden_id, contribution_id, state, cause),
    hub_goldenrecord (id, location_id, domain, ended, merged_into),
    hub_request (id, location_id, domain, publisher, state, golden_id, link_id),
    hub_reference
