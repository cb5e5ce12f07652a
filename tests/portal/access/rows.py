"""What a row of the permission tables says."""

from dataclasses import dataclass

ANYONE = "anyone"
SIGNED_IN = "signed in"
VIEWER, PUBLISHER, STEWARD, ADMIN = ROLES = ("viewer", "publisher", "steward", "admin")
SUPERUSER = "superuser"


@dataclass(frozen=True)
class Row:
    """`{name}` in the path and the data is an attribute of `Objects`."""

    method: str
    path: str
    least: str
    """The least role that is let in, or ANYONE, SIGNED_IN or SUPERUSER."""
    status: int | tuple[int, ...] = 200
    """What those who are let in get."""
    data: dict | None = None
    """A form or JSON. A value `(name, text)` is a file."""

    def __str__(self):
        return f"{self.method} {self.path}"
