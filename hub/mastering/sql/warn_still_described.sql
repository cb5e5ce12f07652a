-- Warn where `hub` has deleted its contribution, and the record stays because another publisher has it.
INSERT INTO {faults} (entity, "row", line, key, publisher, level, field, value, code, message)
SELECT %(domain)s, "row", line, key, 'hub', 'warning', 'key', key, 'still_described', format(
    'The %%s ''%%s'' stays, because %%s has it too. Only what was sent without a publisher is deleted. A steward can end it.',
    %(domain)s, key, other.publisher
)
FROM {input} AS incoming, LATERAL (
    SELECT min(link.publisher) AS publisher
    FROM hub_masteredkey AS held,
    LATERAL (SELECT publisher FROM hub_link WHERE golden_id = held.golden_id AND state = 'live' OFFSET 0) AS link
    WHERE location_id = %(location)s AND domain = %(domain)s AND held.key = incoming.key AND is_held
        AND (SELECT NOT ended FROM hub_goldenrecord WHERE id = held.golden_id)
) AS other
WHERE incoming.publisher = 'hub' AND operation = 'delete' AND other.publisher IS NOT NULL
    AND "row" NOT IN (SELECT "row" FROM {faults} WHERE level = 'error' AND "row" IS NOT NULL)
