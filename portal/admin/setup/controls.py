"""The control for each type of setting: its form field, how a value is shown in it, and how it is read back."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from django import forms

from hub.config.domains import HUB
from hub.config.editing import written
from hub.config.shapes import Shape
from hub.schema.encodings import ENCODINGS
from portal.admin.setup.places import Place
from portal.admin.tags import label

_CHOICE_LABELS = {
    "dmy": "Day, month, year",
    "mdy": "Month, day, year",
    ".": "Point: 1.5",
    ",": "Comma: 1,5",
    "url": "Web address",
    "datetime": "Date and time",
    "boolean": "Yes or no",
    "title": "Title",
    **{name: name.upper() for name in ("vat", "iban", "lei")},
}
_NAME_A_FIELD = ("field", "by", "required_with", "not_before", "not_after", "differs_from", "exact", "unique")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
ALONE = "%"
"""Among the fields of `unique`, this stands for `true`. No field can have that name."""


@dataclass(frozen=True)
class Control:
    field: forms.Field
    show: Callable[[Any], Any] = lambda value: value
    read: Callable[[Any], Any] = lambda value: value
    hint: str = ""


def choice_label(choice: str) -> str:
    return _CHOICE_LABELS.get(choice) or label(choice.replace(".", " "))


def control_for(place: Place) -> Control:
    shape, named = place.shape, _names(place)
    if shape.types == (bool,):
        return Control(forms.BooleanField(required=False))
    if shape.member:
        return _table(shape)
    if shape.item:
        return _list(place, named or {choice: choice_label(choice) for choice in shape.item.choices})
    if shape.choices or named is not None:
        choices = named or {choice: choice_label(choice) for choice in shape.choices}
        stored = {place.value: place.value} if place.value and place.value not in choices else {}
        blank = {} if shape.default in choices else {"": "Choose…" if shape.is_required else "Not set"}
        return Control(forms.ChoiceField(choices=list((blank | choices | stored).items()), required=False))
    if shape.types == (int,):
        return Control(forms.IntegerField(required=False))
    if shape.types == (float,):
        return Control(forms.FloatField(required=False), read=_shortest)
    is_bound = Decimal in shape.types and bool not in shape.types
    return Control(forms.CharField(required=False), _text, _number_or_date if is_bound else str)


def _names(place: Place) -> dict[str, str] | None:
    """What a setting that names something else in the configuration can be."""
    setting, configuration = place.path[-1], place.configuration
    if setting == "encoding":
        return {name: f"{script} ({name})" for name, script in ENCODINGS.items()}
    domain = configuration.domains.get(place.entity.name) if place.entity else None
    names: Any = {
        "entity": configuration.all_entities,
        "entities": configuration.all_entities,
        "domain": configuration.domains,
        "list": configuration.all_lists,
        "job": configuration.all_jobs,
        "mapping": configuration.mappings,
        "connection": configuration.connections,
        "default_publisher": [*domain.publishers, HUB] if domain and domain.publishers else None,
        **dict.fromkeys(_NAME_A_FIELD, place.entity and place.entity.field),
    }.get(str(setting))
    return None if names is None else {name: name for name in names if name != "key" or not domain}


def _list(place: Place, choices: dict[str, str]) -> Control:
    if not choices:
        return Control(
            _lines_field(),
            lambda value: "\n".join(map(_quoted_if_needed, _as_list(value))),
            lambda text: [_unquoted(line) for line in _lines(text)],
            "One on each line.",
        )
    is_switch = bool in place.shape.types
    stored = [] if isinstance(place.value, bool) else _as_list(place.value)
    choices = ({ALONE: "By itself"} if is_switch else {}) | choices | {name: choices.get(name, name) for name in stored}
    field = forms.MultipleChoiceField(
        choices=list(choices.items()), widget=forms.CheckboxSelectMultiple, required=False
    )

    def read(ticked: list[str]) -> list[str] | bool:
        names = [name for name in choices if name in ticked and name != ALONE]
        return names or (bool(ticked) if is_switch else [])

    return Control(field, lambda value: [ALONE] if value is True else _as_list(value or None), read)


def _table(shape: Shape) -> Control:
    """Lines of `name = value`. Codes need no value, and a condition may have several."""
    member, are_codes = shape.member, shape.item is not None
    assert member is not None

    def show(value: Any) -> str:
        if not isinstance(value, dict):
            return "\n".join(map(_quoted_if_needed, value or ()))
        pairs = ((_quoted_if_needed(name), map(_quoted_if_needed, _as_list(each))) for name, each in value.items())
        return "\n".join(f"{name} = {'; '.join(values)}" for name, values in pairs)

    def read_value(text: str) -> Any:
        if member.types == (float,):
            return _number_or_date(text)
        items = [_unquoted(each) for each in re.findall(rf"\s*{_QUOTED}|[^;]+", text)] if member.item else []
        return items if len(items) > 1 else _unquoted(text)

    def read(text: str) -> Any:
        table: dict[str, Any] = {}
        for line in _lines(text):
            parts = re.fullmatch(rf"({_QUOTED}|[^=\t]*)\s*(?:[=\t](.*))?", line)
            if parts is None or (parts[2] is None and not are_codes):
                raise forms.ValidationError(f"Write '{line}' as two parts, with = between them.")
            if (name := _unquoted(parts[1])) in table:
                raise forms.ValidationError(f"'{name}' stands here twice. Keep one.")
            table[name] = None if parts[2] is None else read_value(parts[2])
        if are_codes:
            return {code: text or code for code, text in table.items()} if any(table.values()) else list(table)
        return table

    form = "a code, or code = label" if are_codes else "name = value; another value" if member.item else "name = value"
    return Control(_lines_field(), show, read, f"One on each line: {form}.")


def _lines_field() -> forms.CharField:
    return forms.CharField(widget=forms.Textarea({"rows": 3, "spellcheck": "false"}), required=False)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in re.split("[\r\n]+", text) if line.strip()]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else written(value)


def _quoted_if_needed(value: Any) -> str:
    text = _text(value)
    is_plain = text and text == text.strip() and not re.search(r'^"|[=;\x00-\x1f]', text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(_QUOTED, text.strip()):
            return str(json.loads(text).encode().decode())
    return text.strip()


def _shortest(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() else number


def _number_or_date(text: str) -> Any:
    """Anything else stays text, which may name a field."""
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        if type(value := tomllib.loads(f"value = {text}")["value"]) in (int, float, date):
            return value
    return text.strip()
