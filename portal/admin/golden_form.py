"""The form of one golden record: that of any record, without a key or attributes of its own."""

from typing import Any

from hub.golden.scope import Scope
from hub.models import GoldenRecord
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import GOLDEN_ID
from portal.admin.record_form import NEW_NAME, NEW_VALUE, RecordForm
from portal.admin.record_values import golden_values


class GoldenForm(RecordForm):
    def __init__(self, data: Any, scope: Scope, golden: GoldenRecord | None) -> None:
        super().__init__(data, scope.entity, golden_values(scope, [golden.pk])[0] if golden else None)
        for name in ("key", NEW_NAME, NEW_VALUE):
            del self.fields[name]

    def row(self) -> dict[str, str]:
        return self.changes() | {ATTRIBUTE + GOLDEN_ID: self.record.key if self.record else ""}
