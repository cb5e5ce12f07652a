"""The form of one golden record: that of any record, without a key or attributes of its own."""

from typing import Any
from zoneinfo import ZoneInfo

from hub.golden.reading.find import every_field
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_values
from hub.models import GoldenRecord
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import GOLDEN_ID
from portal.admin.record_form import NEW_NAME, NEW_VALUE, RecordForm
from portal.admin.record_values import RecordValues, stored_name


class GoldenForm(RecordForm):
    def __init__(self, data: Any, scope: Scope, golden: GoldenRecord | None) -> None:
        entity, record = scope.entity, None
        if golden:
            shown = every_field(scope, *shown_values(scope, [golden.values]))
            values = {stored_name(entity.field[name]): each for name, each in shown.items()}
            zone = ZoneInfo(scope.configuration.location.time_zone)
            record = RecordValues(entity, values | {"key": str(golden.pk)}, zone)
        super().__init__(data, entity, record)
        for name in ("key", NEW_NAME, NEW_VALUE):
            del self.fields[name]

    def row(self) -> dict[str, str]:
        return self.changes() | {ATTRIBUTE + GOLDEN_ID: self.record.key if self.record else ""}
