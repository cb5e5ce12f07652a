"""Makes and ends SQL logins, with an entry in the tenant's log."""

from hub.landing.access import revoke_sql_access, sql_access
from hub.models import Location
from portal.access.accounts import audit


def renew_login(location: Location, name: str, read_only: bool, *, actor: str) -> str:
    url = sql_access(location, name, read_only)
    audit(location.tenant, actor, f"Created or renewed the SQL login {name} of {location}")
    return url


def revoke_login(location: Location, name: str, *, actor: str) -> None:
    revoke_sql_access(location, name)
    audit(location.tenant, actor, f"Revoked the SQL login {name} of {location}")
