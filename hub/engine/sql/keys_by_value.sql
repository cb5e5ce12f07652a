-- The records that would have another key if theirs had been computed, as a user's is from the e-mail address.
UNION ALL
SELECT key, {sender}, lower({column}), {field} FROM {table} AS stored
WHERE {owned} AND created_batch_id <> %(batch)s AND EXISTS (SELECT FROM created WHERE strpos(key, '@') > 0)
