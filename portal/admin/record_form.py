"""The form of one record, built from its entity's description. It leaves the checking of values to the batch."""

from collections.abc import Callable, Iterable
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from hub.config.domains import HUB
from hub.edits import unseen_change
from hub.models import Message
from hub.records.search import as_stored
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field, fold
from hub.schema.values.lists import SPACES, as_cell
from portal.admin.record_values import RecordValues, stored_name
from portal.admin.tags import label
from portal.admin.wording import clock

NEW_NAME, NEW_VALUE = "new.name", "new.value"
"""The controls that add an attribute. No field has a dot in its name."""
SHOWN = "shown.about"
"""A hidden control: the time zone that the form named, or the warning that it gave."""
_EXAMPLES = {"date": "2026-12-31", "datetime": "2026-12-31 08:00"}
_MANY_CODES = 200


class RecordForm(forms.Form):
    def __init__(self, data: Any, entity: Entity, record: RecordValues | None) -> None:
        super().__init__(None if data is None else data.copy())
        self.entity, self.record = entity, record
        self._times: list[str] = []
        stored = dict(record.stored) if record else {}
        for field in entity.fields:
            value = stored.pop(stored_name(field), None)
            if record and value and field.kind == "datetime" and not field.many:
                # An offset that stayed in the text would be an hour off once the date is moved into another season.
                value = clock(value, record.zone, offset=False)
            self.fields[field.name] = control(field, value)
            if record and field.kind == "datetime" and not field.many:
                self._times.append(field.name)
        self.fields[SHOWN] = forms.CharField(widget=forms.HiddenInput, required=False, initial=record and record.zone)
        if record:
            self._show_zone(self.data.get(SHOWN) or record.zone)
        # What was posted may hold an attribute that has been cleared since the form was shown.
        for name in (*stored, *self.data):
            if name.startswith(ATTRIBUTE):
                self.fields[name] = control(Field(name), stored.get(name))
        self.fields[NEW_NAME] = forms.CharField(
            label="New attribute", help_text="The name of anything else to keep.", required=False, max_length=100
        )
        self.fields[NEW_VALUE] = forms.CharField(label="Its value", required=False)

    def clean_key(self) -> str:
        key = _trimmed(self.cleaned_data["key"])
        if not key and self.fields["key"].required:
            raise forms.ValidationError(self.fields["key"].error_messages["required"])
        return key

    def clean(self) -> None:
        name, value = self.cleaned_data.get(NEW_NAME, ""), self.cleaned_data.get(NEW_VALUE)
        if name and (taken := self._control_of(name)):
            self.add_error(NEW_NAME, f"'{name}' is already here, as {label(taken)}. Fill that in instead.")
        elif bool(name) != bool(value):
            self.add_error(NEW_VALUE if name else NEW_NAME, "A new attribute needs both a name and a value.")
        for changed in self._changed() if self.record else ():
            self._require_seen(changed)

    @property
    def key(self) -> str:
        """The key that the record has once the form is saved."""
        computed_from = self.entity.field["key"].computed_from or ""
        return str(self.cleaned_data["key"] or _trimmed(self.cleaned_data.get(computed_from, "")).lower())

    def changes(self) -> dict[str, str]:
        """What was changed since the form was shown, so that others' work on other fields is kept."""
        return {name: with_plain_lines(self.cleaned_data[name]) for name in self._changed()}

    def row(self) -> dict[str, str]:
        changed = self.changes()
        if name := self.cleaned_data[NEW_NAME]:
            changed[ATTRIBUTE + _trimmed(name)] = self.cleaned_data[NEW_VALUE]
        if self.record is None:
            return changed
        if "key" in changed:
            changed["new_key"] = changed["key"]
        return changed | {"key": self.record.key}

    def has_changed(self) -> bool:
        return any(name != SHOWN for name in self.changed_data)

    def warn_once(self, warning: str) -> None:
        """Stops the first attempt to save, and lets the second pass."""
        if self.data.get(SHOWN) != warning:
            self.add_error(None, warning)
            self.data[SHOWN] = warning  # type: ignore[index]

    def require_zone(self, zone: ZoneInfo) -> None:
        """A typed time is read in the zone that the form named. Another site may have another."""
        shown = self.data.get(SHOWN) or (self.record and str(self.record.zone))
        if shown != str(zone) and (typed := [name for name in self._changed() if name in self._times]):
            self.add_error(typed[0], f"This will now be a time in {zone}, not in {shown}. Check it, and save again.")
            self.data[SHOWN] = str(zone)  # type: ignore[index]
            self._show_zone(zone)

    def _show_zone(self, zone: object) -> None:
        for name in self._times:
            self[name].help_text = f"In {zone}, unless you add an offset."

    def suggest_keys(self, address_of: Callable[[str], str]) -> None:
        """Lets each reference offer keys while it is typed."""
        for field in (field for field in self.entity.fields if field.target):
            self.fields[field.name].widget.attrs |= suggesting(field, address_of(str(field.target)))

    def show_faults(self, messages: Iterable[Message]) -> None:
        for message in messages:
            column = message.column or ""
            self.add_error("key" if column == "new_key" else self._control_of(column), message.message)

    def _changed(self) -> list[str]:
        names = self.changed_data if self.record else [name for name, text in self.cleaned_data.items() if text]
        return [name for name in names if name in self.cleaned_data and name not in (NEW_NAME, NEW_VALUE, SHOWN)]

    def _control_of(self, name: str) -> str | None:
        wanted = fold(name.removeprefix(ATTRIBUTE))
        return next((each for each in self.fields if fold(each.removeprefix(ATTRIBUTE)) == wanted), None)

    def _require_seen(self, name: str) -> None:
        """Refuse to overwrite a value that someone else has changed since this form was shown."""
        shown_as, now = self[name].html_initial_name, self.fields[name].initial
        if change := unseen_change(*map(with_plain_lines, (self.data.get(shown_as, ""), now, self.cleaned_data[name]))):
            self.data[shown_as] = now  # type: ignore[index]
            self.add_error(name, f"{change} while you were editing. Save again to replace that with yours.")


def suggesting(field: Field, address: str) -> dict[str, Any]:
    """The attributes of a reference's control, with which it offers keys while it is typed."""
    return {
        "data-suggest": address,
        "data-many": field.many,
        # A bare golden id would be read as a publisher's key.
        "data-prefix": f"{HUB}:" if field.to_golden_id else "",
        "placeholder": "Type a key or a name",
    }


def _trimmed(text: str) -> str:
    return as_stored(text.strip(SPACES))


def with_plain_lines(text: str) -> str:
    """A browser sends every line break as CR LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def control(field: Field, value: Any) -> forms.CharField:
    text = str(value).lower() if isinstance(value, bool) else as_cell(value)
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
