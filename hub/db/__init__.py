"""Plain SQL on PostgreSQL."""
