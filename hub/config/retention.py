"""The section `retention` of a location's configuration."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from hub.schema.declarations import Section

Days = Annotated[float, Field(ge=0, le=36_500, strict=True)]

_FOLLOWS = {"feed_files": "files", "messages": "history"}


class Retention(Section):
    files: Days | None = Field(
        default=None, description="Days to keep the file of an applied upload. Default: for ever."
    )
    feed_files: Days | None = Field(
        default=None, description="Days to keep a feed's files and deltas. Default: as `files`."
    )
    previews: Days = Field(
        default=90,
        description="Days to keep the input, changes and messages of a preview or failed load that was left.",
    )
    messages: Days | None = Field(default=None, description="Days to keep a batch's messages. Default: as `history`.")
    history: Days | None = Field(
        default=None,
        description="Days to keep earlier values, and so to allow an undo or `--as-of`. Default: for ever.",
    )
    erased_keys: Days = Field(
        default=30, description="Days for which `changed_since` still names an erased record's key."
    )

    def period(self, name: str) -> timedelta | None:
        """How long that part of a batch is kept. None means for ever."""
        days = getattr(self, name)
        if days is None:
            return self.period(_FOLLOWS[name]) if name in _FOLLOWS else None
        return timedelta(days)
