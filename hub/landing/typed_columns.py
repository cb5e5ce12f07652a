"""A declared field as a column of a view, with the type that its kind calls for."""

from psycopg.sql import SQL, Composable, Identifier

from hub.records.read import declared_column
from hub.schema.fields import Field

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = rf"(?!0000)(\d{{4}}-{_DAY}|{_LEAP_YEAR}-02-29)"
_NUMBER = ("numeric", r"-?\d{1,100}(\.\d{1,100})?")

TYPES = {
    # An integer may have more digits than a bigint holds.
    **dict.fromkeys(("integer", "decimal", "latitude", "longitude"), _NUMBER),
    "boolean": ("boolean", "true|false"),
    "date": ("date", _DATE),
    # A golden record's time ends in Z, and an attribute's in +00:00.
    "datetime": ("timestamptz", _DATE + r"T([01]\d|2[0-3])(:[0-5]\d){2}(\.\d{1,9})?(Z|[+]00:00)"),
}
"""For a kind: its type, and the form of the text that casts to it. Every other kind is text."""


def typed_column(field: Field) -> Composable:
    """A value can be older than its field's kind, until its conversion has run. It is NULL then, and fails no query."""
    column = declared_column(field)
    if field.kind in TYPES:
        type, form = TYPES[field.kind]
        text = SQL("item") if field.many else column
        cast = SQL("CASE WHEN {0} ~ {1} THEN {0}::{2} END").format(text, _whole(form), SQL(type))
        listed = SQL("(SELECT array_agg({} ORDER BY place) FROM unnest({}) WITH ORDINALITY AS listed (item, place))")
        column = listed.format(cast, column) if field.many else cast
    return SQL("{} AS {}").format(column, Identifier(field.name))


def _whole(form: str) -> str:
    # PostgreSQL's \d also takes the digits of other scripts, which its casts do not.
    return f"^({form})$".replace(r"\d", "[0-9]")
