"""The operator's admin: what a superuser sees and makes across tenants."""
