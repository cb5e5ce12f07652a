-- Store a batch's result, unless it is to be cancelled.
UPDATE hub_batch AS batch
SET progress = DEFAULT, (
    status, finished_at, configuration_version, counts, field_changes, causes, messages_total, timings, extras, parts,
    created_ids, digest, needs_steward
) = (
    SELECT status, finished_at, configuration_version, counts, field_changes, causes, messages_total, timings, extras, parts,
           created_ids, digest, needs_steward
    FROM jsonb_populate_record(NULL::hub_batch, %(result)s)
)
WHERE id = %(batch)s AND NOT cancel_requested
