"""Declaring an attribute converts the values that are already stored, as a batch."""

from hub.batches.details import Details


class Conversion(Details):
    kind = "conversion"

    entity: str
    earlier_kinds: dict[str, str | None]
    """Each field to convert, with the kind that it was declared as until now."""


KIND = Conversion.kind
