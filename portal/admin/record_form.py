"""The form of one record, built from its entity's description. The batch checks the values, so it does not."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms

from hub.edits import as_cell
from hub.entities import Entity
from hub.fields import ATTRIBUTE, Field, fold
from hub.models import Message
from portal.admin.tags import label
from portal.admin.wording import clock, flat

_EXAMPLES = {"date": "2026-12-31", "datetime": "2026-12-31 08:00"}
_MANY_CODES = 200


class RecordForm(forms.Form):
    def __init__(self, data: Any, entity: Entity, record: Mapping[str, Any] | None) -> None:
        super().__init__(data)
        self.entity, self.record = entity, record
        stored = flat(record or {})
        for field in entity.fields:
            value = stored.pop(field.name if field.column else ATTRIBUTE + field.name, None)
            self.fields[field.name] = control(field, value)
        for name, value in stored.items():
            if name.startswith(ATTRIBUTE):
                self.fields[name] = control(Field(name), value)

    def row(self) -> dict[str, str]:
        """What was changed since the form was shown, so that others' work on other fields is kept."""
        names = self.changed_data if self.record else [name for name, text in self.cleaned_data.items() if text]
        changed = {name: self.cleaned_data[name].replace("\r\n", "\n") for name in names}
        if self.record is None:
            return changed
        if "key" in changed:
            changed["new_key"] = changed["key"]
        return changed | {"key": self.record["key"]}

    def show_faults(self, messages: Iterable[Message]) -> None:
        names = {fold(name.removeprefix(ATTRIBUTE)): name for name in reversed(self.fields)} | {"newkey": "key"}
        for message in messages:
            self.add_error(names.get(fold(message.column or "")), message.message)


def control(field: Field, value: Any) -> forms.CharField:
    text = str(value).lower() if isinstance(value, bool) else as_cell(value)
    text = clock(text) if field.kind == "datetime" else text
    codes = {"true": "Yes", "false": "No"} if field.kind == "boolean" else dict(field.codes)
    widget: forms.Widget
    if 0 < len(codes) < _MANY_CODES and not field.many:
        widget = forms.Select(choices=({"": "", text: text} | codes).items())
    elif "\n" in text or "\r" in text or field.name == "description":
        widget = forms.Textarea({"rows": 3})
    else:
        widget = forms.TextInput({"placeholder": _EXAMPLES.get(field.kind, ""), "autocomplete": "off"})
    required = field.required and not (field.computed_from and value is None)
    return forms.CharField(
        label=label(field.name) + " *" * required,
        help_text=field.help,
        required=required,
        initial=text,
        show_hidden_initial=True,
        strip=False,
        widget=widget,
    )
