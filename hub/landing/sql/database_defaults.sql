-- The same for all logins at once. Each skips the schemas that it may not use. Assay's own role keeps its path.
ALTER ROLE CURRENT_USER IN DATABASE {database} SET search_path = {home};
ALTER DATABASE {database} SET search_path = {home}, {schemas};
ALTER DATABASE {database} SET default_transaction_isolation = 'read committed';
