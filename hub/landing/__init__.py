"""A location's own schema, where the rows of REST and SQL loads wait for their batch, and which its SQL login sees."""
