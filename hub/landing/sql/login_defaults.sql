-- The login finds its tables without naming their schema, and its calls see what has just been committed.
ALTER ROLE {role} IN DATABASE {database} SET search_path = {schema};
ALTER ROLE {role} IN DATABASE {database} SET default_transaction_isolation = 'read committed';
