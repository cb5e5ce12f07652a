-- Move the rows that edit or end a golden record out of the input, and reject those of anyone but a steward.
CREATE TEMP TABLE {edits} ON COMMIT DROP AS
WITH refused AS (
    INSERT INTO {faults} (entity, "row", line, key, publisher, level, code, message)
    SELECT %(domain)s, "row", line, key, publisher, 'error', 'needs_steward',
           'A row with a golden_id and no key edits a golden record, which only a steward may do. '
           'Give the row your own key, or have a steward send it.'
    FROM {input} WHERE NOT %(by_steward)s AND publisher = 'hub' AND starts_with(key, 'hub:')
), moved AS (
    DELETE FROM {input}
    WHERE publisher = 'hub' AND starts_with(key, 'hub:') AND (key <> 'hub:' OR NOT %(by_steward)s)
    RETURNING "row", line, key, operation, coalesce(attributes, '{{}}') AS cells
), unwarned AS (
    -- A malformed cell matters only if it was changed, and then it rejects its row.
    DELETE FROM {faults} WHERE entity = %(domain)s AND level = 'warning' AND "row" IN (SELECT "row" FROM moved)
)
TABLE moved
