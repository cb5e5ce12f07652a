-- Set what login_defaults.sql does, but for all logins at once. PostgreSQL skips the schemas that a login may not use.
-- Assay's own role keeps its search path.
ALTER ROLE CURRENT_USER IN DATABASE {database} SET search_path = {home};
ALTER DATABASE {database} SET search_path = {home}, {schemas};
ALTER DATABASE {database} SET default_transaction_isolation = 'read committed';
