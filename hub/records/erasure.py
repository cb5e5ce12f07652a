"""What the functions in the setting ASSAY_ERASERS are told about a record that is being erased."""

from dataclasses import dataclass

from hub.models import Location
from hub.schema.entities import Entity


@dataclass(frozen=True)
class Erasure:
    location: Location
    entity: Entity
    publisher: str | None
    """Whose keys these are, for an entity that is keyed by publisher. None means any."""
    keys: list[str]
    """Its present and former keys that no other record has."""
    passed_on: dict[str, int]
    """Its former keys that another record has now, each with the last batch in which it was still this record's."""

    def keys_in(self, batch_id: int) -> list[str]:
        """The keys that meant this record in that batch."""
        return [*self.keys, *(key for key, last in self.passed_on.items() if batch_id <= last)]
