"""Says what is wrong with a configuration's settings, and what to write instead."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, get_args

import pydantic

from hub.config.editing import assignment, written
from hub.config.shapes import Path, Shape, dotted, value_at
from hub.errors import Refused
from hub.schema.declarations import FieldName, Name, Plural, SqlName
from hub.schema.fields import Field
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean

_FORMS_OF_NAMES = {
    get_args(kind)[1].pattern: words
    for kind, words in (
        (Name, "up to 50 plain letters, digits, _ or -, beginning with a letter or digit"),
        (SqlName, "up to 50 plain lower-case letters, digits or _, beginning with a letter"),
        (Plural, "up to 50 plain letters, digits, spaces, _ or -, beginning with a letter"),
        (FieldName, "a name without % and without spaces around it"),
    )
}
_OTHER_WORDS = {
    "kind": "type datatype",
    "required": "mandatory",
    "values": "choices options enum",
    "help": "description",
    "schedule": "cron",
    "publishers": "sources systems",
    "fields": "columns",
    "text": "string str varchar",
    "decimal": "number float numeric double money",
    "integer": "int",
    "boolean": "bool",
    "datetime": "timestamp",
    "organisation": "company",
    "postcode": "zip postal_code",
}
"""Other programs' names for a setting or a kind, so that a message can suggest the right one."""


@dataclass(frozen=True)
class Problem:
    path: str
    message: str


class InvalidConfiguration(Refused):
    def __init__(self, problems: list[Problem]) -> None:
        lines = (f"{problem.path}: {problem.message}" if problem.path else problem.message for problem in problems)
        super().__init__("invalid_configuration", "\n".join(lines))
        self.problems = problems


def problems_of(invalid: pydantic.ValidationError, model: Any, document: dict[str, Any]) -> list[Problem]:
    root = Shape.of(model)
    errors = [(_path_of(error, document), error) for error in invalid.errors()]
    # Pydantic has an error for each type that a value may have. The one that got furthest is the one to show.
    errors.sort(key=lambda each: each[1]["type"].endswith("_type"))
    found: dict[str, str] = {}
    for path, error in errors:
        is_passed = any(len(other) > len(path) and other[: len(path)] == path for other, _ in errors)
        if not (is_passed and error["type"].endswith("_type")):
            place, message = _explain(error, root, document, path)
            found.setdefault(dotted(place), message)
    return [Problem(*each) for each in found.items()]


def _path_of(error: Any, document: Any) -> list[str | int]:
    """The error's path in the document, without the names of types that pydantic puts between the keys."""
    path: list[str | int] = []
    for key in error["loc"]:
        if value_at(document, [*path, key]) is not None:
            path.append(key)
    return [*path, error["loc"][-1]] if error["type"] == "missing" else path


def _shape_at(shape: Shape, document: Any, path: Path) -> Shape | None:
    for depth, key in enumerate(path, 1):
        child = shape.child(key)
        if child is None:
            return None
        shape = child.narrowed(value_at(document, path[:depth]))
    return shape


def _explain(error: Any, root: Shape, document: Any, path: Path) -> tuple[Path, str]:
    kind, shape, given = error["type"], _shape_at(root, document, path), value_at(document, path)
    if kind == "extra_forbidden":
        return path, _no_such_setting(root, _shape_at(root, document, path[:-1]), str(path[-1]))
    if kind == "string_pattern_mismatch" and (form := _FORMS_OF_NAMES.get(error["ctx"]["pattern"])):
        return path, f"'{error['input']}' cannot be a name here. Use {form}."
    if kind == "value_error" or shape is None or not path:
        return path, error["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return path, f"This is missing. {shape.description} Add: {assignment(path[-1], _example(shape))}"
    if kind.startswith("union_tag"):
        return path, f"Say what the step does, with `do`. {_choose('do', given.get('do'), list(shape.variants))}"
    if kind == "too_short":
        return path, f"This cannot be empty. {shape.description}"
    if kind.startswith(("greater", "less")):
        return path, f"{error['msg'].replace('Input should be', 'Write a number that is')}. {shape.description}".strip()
    if kind == "string_pattern_mismatch":
        example = f" Write: {assignment('country', _country_code(given))}" if path[-1] == "country" else ""
        return path, f"{written(given)} does not have the right form. {shape.description}{example}"
    if isinstance(path[-1], int) and kind == "string_type" and not isinstance(given, dict | list):
        quoted = [each if isinstance(each, str) else written(each) for each in value_at(document, path[:-1])]
        return path[:-1], f"These are texts, so they need quotes. Write: {assignment(path[-2], quoted)}"
    return path, _wrong_type(shape, path, given)


def _wrong_type(shape: Shape, path: Path, given: Any) -> str:
    name = next(key for key in reversed(path) if isinstance(key, str))

    def write(value: Any) -> str:
        return f"Write: {written(value) if isinstance(path[-1], int) else assignment(name, value)}"

    if shape.choices:
        return f"{written(given)} is not allowed here. {_choose(name, given, shape.choices, write)}"
    if shape.item and shape.item.models and isinstance(given, dict):
        return f"There can be several of these, so each has double brackets. Write: [[{dotted(path)}]]"
    if shape.item and not shape.item.models and not isinstance(given, dict | list | bool):
        items = [each.strip() for each in (given if isinstance(given, str) else written(given)).split(",")]
        return f"This is a list, in square brackets. {write(items)}"
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], dict) and not shape.item:
        return f"This is one table, so it has single brackets. Write: [{dotted(path)}]"
    if shape.models:
        settings = ", ".join(shape.settings)
        return f"This is a table, in braces, which can have {settings}. {write(_table_for(shape, given))}"
    if shape.member:
        names = given if isinstance(given, list) else [given] if isinstance(given, str) else ["NAME"]
        table = {each if isinstance(each, str) else "NAME": _example(shape.member) for each in names}
        return f"This is a table, in which each name has its own entry. {write(table)}"
    if bool in shape.types and str not in shape.types:
        return f"This is true or false, without quotes. {write(True)}"
    if Decimal in shape.types and date in shape.types and str not in shape.types:
        return f"This is a number or a date, as in {name} = 0.5 or {name} = 2026-12-31."
    if str in shape.types:
        one = given[0] if isinstance(given, list) and given else given
        text = one if isinstance(one, str) else "…" if isinstance(one, dict | list) else written(one)
        return f"This is one text, in quotes. {shape.description} {write(text)}".replace("  ", " ")
    what = "a list" if shape.item else "a whole number" if shape.types == (int,) else "a number, with no quotes or unit"
    return f"This is {what}. {shape.description} {write(_example(shape))}"


def _table_for(shape: Shape, given: Any) -> dict[str, Any]:
    """`floor_area = "decimal"` most likely means the one setting that can be "decimal"."""
    settings = shape.settings
    table = {name: _example(each) for name, each in settings.items() if each.is_required and not shape.variants}
    if isinstance(given, str):
        fitting = ((name, _nearest(given, each.choices)) for name, each in settings.items())
        if found := next((each for each in fitting if each[1]), None):
            return table | dict([found])
        if table:
            return table | {next(iter(table)): given}
    if isinstance(given, list) and "values" in settings:
        return table | {"values": [each if isinstance(each, str) else written(each) for each in given]}
    switches = [name for name, each in settings.items() if each.types == (bool,)]
    return table | ({switches[0]: True} if given is True and switches else {})


def _example(shape: Shape) -> Any:
    if shape.models:
        return _table_for(shape, None)
    if shape.choices:
        return shape.choices[0]
    if shape.item:
        return [_example(shape.item)]
    if shape.member:
        return {"NAME": _example(shape.member)}
    return "…" if str in shape.types else shape.default or 1


def _choose(name: str, given: Any, choices: list[str], write: Any = None) -> str:
    nearest = _nearest(str(given), choices) or choices[0]
    example = write(nearest) if write else f"Write: {assignment(name, nearest)}"
    return f"Choose from {', '.join(map(written, choices))}. {example}"


def _no_such_setting(root: Shape, table: Shape | None, name: str) -> str:
    known = list(table.settings) if table else []
    homes = [home for home, settings in _tables(root) if name in settings]
    nearest = _nearest(name, known, cutoff=0.8 if homes else 0.6)
    if nearest:
        return f"There is no such setting here. Did you mean `{nearest}`?"
    elsewhere = f" It belongs under [{homes[0]}]." if homes and homes[0] else ""
    return f"There is no such setting here.{elsewhere} This table takes {', '.join(known)}."


def _tables(shape: Shape, path: Path = ()) -> Iterator[tuple[str, Iterable[str]]]:
    if shape.models:
        yield dotted(path), shape.settings
    for name, setting in shape.settings.items():
        yield from _tables(setting, [*path, name])
    if shape.member:
        yield from _tables(shape.member, [*path, "NAME"])


def _nearest(word: str, known: list[str], cutoff: float = 0.6) -> str | None:
    word = re.sub(r"[\s-]", "_", word.lower())
    same = [name for name in known if word in _OTHER_WORDS.get(name, "").split()]
    return next(iter(same or get_close_matches(word, known, n=1, cutoff=cutoff)), None)


def _country_code(name: str) -> str:
    import polars as pl

    cleaned = clean(Field("country", "country"), pl.Series([name]), Conventions())
    return (cleaned.faults.is_empty() and cleaned.values[0]) or "BE"
