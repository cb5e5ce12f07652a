-- A warning for each value of these golden records that a channel cannot be told, as its publisher has no code for it.
INSERT INTO {faults} (entity, publisher, level, field, value, code, message)
SELECT %(domain)s, %(publisher)s, 'warning', %(field)s, value, 'no_code', format(
    '%%s has no code for the %%s ''%%s'', so it is not told that value for %%s %%s. '
    'Add one under [domains.%%s.publishers.%%1$s.codes].',
    %(publisher)s::text, %(field)s::text, value, to_char(records, 'FM999,999,999'),
    CASE records WHEN 1 THEN 'record' ELSE 'records' END, %(domain)s::text
)
FROM (
    SELECT "values" ->> %(field)s AS value, count(*) AS records FROM hub_goldenrecord
    WHERE id = ANY (ARRAY({goldens})) AND "values" ? %(field)s
    GROUP BY 1
) AS counted
WHERE hub_code_for(value, %(codes)s::jsonb, %(is_list)s, NULL) IS NULL
