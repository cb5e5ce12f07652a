"""Writes values as TOML, and changes a document without losing its comments."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomli_w

from hub.config.shapes import Path, value_at

Edit = tuple[Path, Any]
"""A place, with its new value. None removes it, and the position after a list's last item adds one."""

_ONE_LINE_EACH = ("fields", "attributes", "publishers", "codes")
"""The members of these tables are written as `name = { … }`, as the manual writes them."""


def written(value: Any) -> str:
    """As TOML, on one line."""
    if isinstance(value, dict):
        return f"{{ {', '.join(assignment(*each) for each in value.items())} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def assignment(name: str | int, value: Any) -> str:
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else json.dumps(name, ensure_ascii=False)
    return f"{key} = {written(value)}"


def applied(text: str, edits: Sequence[Edit]) -> dict[str, Any]:
    document = tomllib.loads(text)
    for path, value in edits:
        _put(document, path, value, lambda parent, path, value: value)
    return document


def edited(text: str, edits: Sequence[Edit]) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    expected = applied(text, edits)
    # tomlkit cannot change every way of writing a table. The comments are then lost, but never a setting.
    with suppress(TOMLKitError, ValueError, KeyError):
        document = tomlkit.parse(text)
        for path, value in edits:
            _put(document, path, value, _item_of)
        result = tomlkit.dumps(document)
        if _without_empty_sections(tomllib.loads(result)) == _without_empty_sections(expected):
            return result
    return tomli_w.dumps(expected)


def _without_empty_sections(table: dict[str, Any], path: Path = ()) -> dict[str, Any]:
    """Remove the tables and lists that are empty because the last table in them was removed."""
    kept = {}
    for name, value in table.items():
        is_heading = path in ((), ("entities",)) or name in (*_ONE_LINE_EACH, "checks", "steps", "rules")
        value = _without_empty_sections(value, (*path, name)) if isinstance(value, dict) else value
        if not (is_heading and value in ({}, [])):
            kept[name] = value
    return kept


def _put(document: Any, path: Path, value: Any, as_item: Any) -> None:
    *above, key = path
    parent = value_at(document, above)
    if value is None:
        if value_at(document, path) is not None:
            del parent[key]
    elif parent is None:
        _put(document, above, [value] if isinstance(key, int) else {key: value}, as_item)
    elif isinstance(parent, list) and key == len(parent):
        parent.append(as_item(parent, path, value))
    else:
        parent[key] = as_item(parent, path, value)


def _item_of(parent: Any, path: Path, value: Any) -> Any:
    from tomlkit.items import Array, InlineTable

    return _inline(value) if isinstance(parent, Array | InlineTable) else _item(path, value)


def _inline(value: Any) -> Any:
    import tomlkit

    return tomlkit.value(written(value))


def _item(path: Path, value: Any) -> Any:
    import tomlkit

    if isinstance(value, list) and value and isinstance(value[0], dict):
        tables = tomlkit.aot()
        for position, each in enumerate(value):
            tables.append(_item([*path, position], each))
        return tables
    is_section = len(path) <= 2 or path[-1] in _ONE_LINE_EACH or isinstance(path[-1], int) or path[0] == "mappings"
    if not isinstance(value, dict) or not is_section or (len(path) > 2 and path[-2] in _ONE_LINE_EACH):
        return _inline(value)
    table = tomlkit.table()
    for name, member in value.items():
        table[name] = _item([*path, name], member)
    return table
