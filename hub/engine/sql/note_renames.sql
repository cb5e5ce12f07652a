-- List the renames, for references that use the old key. If the history shows that a rename is done already,
-- turn its row into a plain row for the new key. The same file again then changes nothing.
CREATE TEMP TABLE {renames} ON COMMIT DROP AS
SELECT DISTINCT ON (key) key, new_key, "row", publisher
FROM {input} AS incoming
WHERE new_key IS NOT NULL
ORDER BY key, "row" IN (SELECT "row" FROM {faults} WHERE level = 'error' AND "row" IS NOT NULL);

UPDATE {input} AS renaming
SET key = new_key, new_key = NULL
WHERE "row" IN (
    SELECT incoming."row" FROM {input} AS incoming {find_stored} {find_holder}
    WHERE incoming.new_key IS NOT NULL AND stored.id IS NULL AND (
        SELECT true FROM hub_change
        WHERE record_id = holder.id AND entity = %(entity)s AND key = incoming.key AND before ? 'key'
        LIMIT 1
    )
)
