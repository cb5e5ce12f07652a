"""The form of any place in the configuration, and the edits that it amounts to."""

from dataclasses import replace
from typing import Any, get_args

from django import forms

from hub.config.editing import Edit
from hub.config.problems import Problem
from hub.config.shapes import dotted, value_at
from hub.schema.fields import DeclarableKind
from portal.admin.setup.controls import Control, control_for
from portal.admin.setup.places import Place
from portal.admin.tags import label

_LABELS = {
    "min": "Lowest",
    "max": "Highest",
    "list": "Code list",
    "values": "Allowed values",
    "many": "Several values",
    "url": "Address",
    "endpoint_url": "Address of the store",
    "survive": "Value that survives",
    "match": "Match only by",
    "max_cleared": "Most that may be cleared",
    "max_removed": "Most that may be removed",
    "max_shared": "Most that may share a value",
    "when": "Only when",
    "changes": "Only changes",
}
_NUMBERS = "integer decimal latitude longitude date datetime"
_FOR_KINDS = {
    "min": _NUMBERS,
    "max": _NUMBERS,
    "unit": "integer decimal",
    "format": "identifier",
    "values": "code",
    "list": "code",
    "entity": "reference",
}
"""portal.js shows these settings of a field only for the kinds that take them."""
_POSITION = "Its turn among the steps."
_WHOLE = "codes"
"""The one control of a place that is no table of settings, such as a code list."""


class SettingsForm(forms.Form):
    """Only what was changed in it is written, so the rest keeps its comments and its layout."""

    def __init__(self, place: Place, posted: Any) -> None:
        super().__init__(posted)
        self.place = place
        self.parts = place.settings if place.shape.models else {_WHOLE: place}
        self.controls: dict[str, Control] = {name: control_for(part) for name, part in self.parts.items()}
        for name, control in self.controls.items():
            part, field = self.parts[name], control.field
            field.label, field.help_text = _LABELS.get(name, label(name)), f"{part.shape.description} {control.hint}"
            field.required = part.shape.is_required
            field.initial = control.show(self._value_of(name))
            if "kind" in self.parts and name in _FOR_KINDS:
                field.widget.attrs["data-only-for"] = f"kind {_FOR_KINDS[name]}"
            if isinstance(field.widget, forms.Textarea):
                field.widget.attrs["rows"] = min(max(field.initial.count("\n") + 2, 10 if part is place else 3), 24)
            self.fields[name] = field
        if "do" in place.shape.settings and place.value and place.parent and len(place.parent.value) > 1:
            self.fields["position"] = forms.IntegerField(
                initial=int(place.path[-1]) + 1, min_value=1, max_value=len(place.parent.value), help_text=_POSITION
            )

    def clean(self) -> None:
        self.changes: dict[str, Any] = {}
        for name, control in self.controls.items():
            try:
                if name in self.cleaned_data:
                    value = control.read(self.cleaned_data[name])
                    if value != control.read(control.field.to_python(control.field.initial)):
                        default = self.parts[name].shape.default
                        is_unset = value == default or value == "" or (value in ([], {}) and not default)
                        self.changes[name] = None if is_unset else value
            except forms.ValidationError as error:
                self.add_error(name, error)

    def edits(self) -> list[Edit]:
        path = self.place.path
        if not self.place.shape.models:
            return [(path, self.changes[_WHOLE] or self._empty())] if self.changes else []
        if "position" in self.changed_data:
            steps = list(value_at(self.place.document, path[:-1]))
            steps.insert(self.cleaned_data["position"] - 1, self._table(steps.pop(int(path[-1]))))
            return [(path[:-1], steps)]
        if self.changes and not isinstance(value_at(self.place.document, path), dict):
            return [(path, self._table(self.place.value or {}))]
        return [((*path, name), value) for name, value in self.changes.items()]

    @property
    def path(self) -> tuple[str | int, ...]:
        return self.place.path

    def add_problem(self, problem: Problem) -> None:
        """Show a problem beside the setting that it is about, if this form has that setting."""
        own = dotted(self.path)
        name = problem.path.removeprefix(f"{own}.").partition(".")[0] if problem.path.startswith(f"{own}.") else None
        is_elsewhere = problem.path and not f"{own}.".startswith(f"{problem.path}.") and name not in self.fields
        message = f"{problem.path}: {problem.message}" if is_elsewhere else problem.message
        self.add_error(name if name in self.fields else None, message[:1].upper() + message[1:])

    def _value_of(self, name: str) -> Any:
        part = self.parts[name]
        value = (self.place.value or {}).get(name) if self.place.shape.models else part.value
        return part.shape.default if value is None else value

    def _table(self, start: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in (start | self.changes).items() if value is not None}

    def _empty(self) -> Any:
        return [] if self.place.shape.item else {}


class MemberForm(SettingsForm):
    """Adds a member to a collection. `variant` is what a new step does."""

    def __init__(self, collection: Place, posted: Any, variant: str = "") -> None:
        self.collection, place, depth = collection, collection, 0
        while place.is_collection:
            place, depth = place.child(len(place.member_keys) if place.shape.item else ""), depth + 1
        self.start: dict[str, Any] = {}
        if variants := place.shape.variants:
            self.start = {"do": variant if variant in variants else next(iter(variants))}
            place = replace(place, shape=variants[self.start["do"]])
        super().__init__(place, posted)
        self.naming = [] if collection.shape.item else ["member", "member_entity"][:depth]
        names = {name: self._naming_field(name) for name in self.naming}
        if collection.path in (("entities",), ("domains",)):
            self.fields = names | {"first_fields": self._first_fields()}
        else:
            self.fields = names | self.fields

    def clean(self) -> None:
        super().clean()
        if not self.errors and self.naming and self.path[-1] in self._siblings():
            self.add_error("member", f"There is a {self.collection.noun} of this name already.")

    def clean_first_fields(self) -> dict[str, Any]:
        fields = {}
        for line in filter(None, map(str.strip, self.cleaned_data["first_fields"].splitlines())):
            name, _, kind = (part.strip() for part in line.partition("="))
            fields[name] = {"kind": kind} if kind else {}
        return fields

    @property
    def path(self) -> tuple[str | int, ...]:
        names = (self.data.get(name, "").strip() for name in self.naming)
        return (*self.collection.path, *names) if self.naming else self.place.path

    def edits(self) -> list[Edit]:
        if not self.place.shape.models:
            return [(self.path, self.changes.get(_WHOLE) or self._empty())]
        fields = self.cleaned_data.get("first_fields")
        return [(self.path, self._table(self.start) | ({"fields": fields} if fields else {}))]

    def _siblings(self) -> Any:
        is_direct = len(self.naming) == 1
        return self.collection.member_keys if is_direct else value_at(self.place.document, self.path[:-1]) or ()

    def _naming_field(self, name: str) -> forms.Field:
        collection = self.collection
        if name == "member_entity" or (collection.path[0] == "mappings" and len(collection.path) == 2):
            choices = [(each, each) for each in collection.configuration.all_entities]
            return forms.ChoiceField(label="Entity", choices=choices, help_text="What each row of the file is.")
        if collection.entity and collection.path[-1] == "codes":
            fields = [(each.name, each.name) for each in collection.entity.fields[1:] if not each.target]
            return forms.ChoiceField(label="Field", choices=fields)
        help_text = {
            "entities": "In the singular and in lower case, such as portfolio.",
            "domains": "In the singular and in lower case, such as customer. An entity's name masters that entity.",
            "mappings": "" if len(collection.path) == 1 else "A field, or attributes.NAME for any other column.",
        }.get(str(collection.path[0]) if len(collection.path) == 1 or collection.path[0] == "mappings" else "", "")
        return forms.CharField(
            label="Name", help_text=help_text, widget=forms.TextInput({"autofocus": not self.is_bound})
        )

    def _first_fields(self) -> forms.Field:
        kinds = ", ".join(kind for kind in get_args(DeclarableKind) if kind not in ("code", "reference"))
        return forms.CharField(
            label="Fields",
            required=self.collection.path == ("entities",),
            widget=forms.Textarea({"rows": 6, "placeholder": "name\nemail = email\nsince = date"}),
            help_text=f"One on each line, with its kind unless it is text: {kinds}. You can add more later.",
        )
