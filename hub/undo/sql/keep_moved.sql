-- Do not move a source back if later work has put it on an event of its present site.
WITH kept AS (
    UPDATE {plan} AS planned SET site_id = stored.site_id
    FROM {table} AS stored, LATERAL (
        SELECT referrer.key FROM {referrers} AS referrer
        WHERE referrer.site_id = stored.site_id AND stored.id = ANY (referrer.{column})
          AND referrer.created_batch_id <> %(undone)s AND (
              SELECT operation = 'restore' OR before ?| ARRAY['site_id', {column_name}] FROM hub_change
              WHERE batch_id = %(undone)s AND entity = {referrer} AND record_id = referrer.id
          ) IS NOT TRUE
        LIMIT 1
    ) AS referrer
    WHERE stored.id = planned.id AND stored.id = ANY (ARRAY(SELECT id FROM {plan})) AND planned.site_id <> stored.site_id
    RETURNING stored.id, stored.key, referrer.key AS referrer
)
INSERT INTO {faults} (entity, "row", key, level, field, value, code, message)
SELECT %(entity)s, id, key, 'warning', 'site', key, %(conflict)s,
       format('The %%s ''%%s'' stays at its site, because the %%s ''%%s'' there lists it.', %(entity)s, key, {referrer}, referrer)
FROM kept
