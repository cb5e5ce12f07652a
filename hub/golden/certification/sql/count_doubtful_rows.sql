-- The changed rows that may be unedited rows of an export whose values have expired.
-- A table cannot come from an export that is older than its newest record.
SELECT count(*) FROM certify_changed_rows JOIN certify_edits USING ("row")
WHERE expired_until > (
    SELECT min(batch) FROM hub_exportedstate
    WHERE location_id = %(location)s AND domain = %(domain)s AND batch >= (SELECT max(first_batch) FROM certify_edits)
)
