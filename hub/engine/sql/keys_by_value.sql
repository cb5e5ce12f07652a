-- The stored records by the value from which a missing key is computed, such as a user's e-mail address.
UNION ALL
SELECT key, {sender}, lower({column}), {field} FROM {table} AS stored
WHERE {owned} AND created_batch_id <> %(batch)s AND EXISTS (SELECT FROM created WHERE strpos(key, '@') > 0)
