"""What a load stores for its batch. Each kind of load has its own subclass, beside its input module."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from hub.errors import Forbidden
from hub.models import Load


class Details(BaseModel):
    """What any load may say of itself. `Details.of(load)` reads that much of a load of any kind."""

    # Building validators on first use keeps them out of every command's start.
    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: ClassVar[str]
    """Names its input module in the setting ASSAY_INPUTS."""

    upkeep: bool = False
    """It only brings stored data in line with something else, such as a new declaration."""
    final: bool = False
    """It is upkeep that cannot be undone."""
    by_steward: bool = False
    """Its sender may edit golden records."""
    only_entities: list[str] | None = None
    """Its sender may write no others."""
    superseded_by: int | None = None
    """The batch that took its place."""
    taken_from: int | None = None
    """The load out of which its rows were moved."""

    @classmethod
    def of(cls, load: Load) -> Self:
        return cls.model_validate(load.details)

    @property
    def is_upkeep(self) -> bool:
        """Upkeep needs no approval, and is queued again if it is cancelled."""
        return self.upkeep or self.final

    def require_entity(self, name: str) -> None:
        if self.only_entities is not None and name not in self.only_entities:
            allowed = ", ".join(self.only_entities) or "no entity"
            raise Forbidden("wrong_entity", f"Its sender may change {allowed}, but this data holds '{name}'.")

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def change(cls, load: Load, **changes: Any) -> None:
        """Store new values for some of a load's details, and keep the others."""
        changed = cls.model_validate(load.details | changes).model_dump(mode="json", include=set(changes))
        load.details = load.details | changed
        Load.unscoped.filter(pk=load.pk).update(details=load.details)


class LandedRows(Details):
    """Rows that came by REST or SQL, and wait in the landing tables."""

    kind = "rows"

    continuous: str | None = None
    """The name of the continuous load from which they were polled."""
