-- Take an Idempotency-Key, and sweep a few old ones. A repeat waits here until the first call commits or rolls back.
WITH swept AS (
    DELETE FROM api_storedanswer
    WHERE key IN (
        SELECT key FROM api_storedanswer
        WHERE created_at < now() - %(kept_for)s AND key <> %(key)s
        ORDER BY created_at
        LIMIT 10
        FOR UPDATE SKIP LOCKED
    )
)
INSERT INTO api_storedanswer (key, location_id, request)
VALUES (%(key)s, %(location)s, %(request)s)
ON CONFLICT (key) DO NOTHING
