-- Removes the landed rows that name one of these keys, as the engine would read it.
-- With `until`, only those of loads that were submitted by that batch.
DELETE FROM {table} AS landed
USING hub_load AS load
WHERE load.id = landed.load_id
  AND ARRAY[
      normalize(coalesce(nullif(btrim(landed.key, %(spaces)s), ''), btrim({computed}, %(spaces)s))),
      normalize(btrim(landed.new_key, %(spaces)s))
  ] && %(keys)s::text[]
  AND coalesce(coalesce(nullif(btrim(landed.publisher, %(spaces)s), ''), nullif(load.publisher, '')) = %(publisher)s, true)
  AND (%(until)s::bigint IS NULL OR (SELECT min(id) FROM hub_batch WHERE load_id = load.id) <= %(until)s)
RETURNING landed.load_id
