"""A proposed entity or domain, and the tables of the configuration that it amounts to."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from hub.config.document import MAX_COLUMN_NAME_BYTES, RESERVED_FIELDS
from hub.config.editing import Edit, assignment
from hub.config.shapes import dotted
from hub.schema.fields import fold
from uploads.suggest.hints import words_of

LEFT_OUT = ""
ONLY_KEY = "key"
PUBLISHER = "publisher"
"""What a column can be instead of a field of some kind."""

_TAKEN = (*RESERVED_FIELDS, "line", "row", "fingerprint")


@dataclass
class ProposedColumn:
    header: str
    name: str
    kind: str
    in_key: bool = False
    note: str = ""
    samples: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    """Its values, if they are few."""
    blanks: list[str] = field(default_factory=list)
    """The texts, such as N/A, that it has for no value."""

    @property
    def is_field(self) -> bool:
        return self.kind not in (LEFT_OUT, ONLY_KEY, PUBLISHER)

    @property
    def rule(self) -> str | dict[str, Any]:
        is_parsed = self.kind not in ("text", "category", "code", "identifier", "title", "person_name", "organisation")
        converted = {"column": self.header, "convert": dict.fromkeys(self.blanks, "")}
        return converted if self.blanks and is_parsed else self.header


@dataclass
class Proposal:
    name: str
    """Of the entity or domain, and of the mapping that reads the file."""
    is_domain: bool
    columns: list[ProposedColumn]
    rows: int
    sheet: str | None = None
    publisher: str = ""
    """Who sends a domain's file, if no column says so."""
    reading: dict[str, str] = field(default_factory=dict)
    """Settings of the mapping, such as `date_order`."""
    notes: list[str] = field(default_factory=list)
    taken_lists: Collection[str] = ()

    @property
    def fields(self) -> list[ProposedColumn]:
        return [column for column in self.columns if column.is_field]

    def edits(self) -> list[Edit]:
        return [
            *((("lists", name), codes) for name, codes in self._lists().items()),
            *(((self._section, self.name, part), table) for part, table in self._model().items()),
            (("mappings", self.name, self.name), self._settings() | {"fields": self._rules()}),
        ]

    def toml_lines(self) -> Iterator[str]:
        """With the notes as comments, and without the code lists: those of all proposals share one table."""
        yield from (f"# {note}" for note in self.notes)
        notes = {column.name: f"  # {column.note}" for column in self.fields if column.note}
        mapping = ("mappings", self.name, self.name)
        tables = {(self._section, self.name, part): table for part, table in self._model().items()}
        for path, table in (tables | {mapping: self._settings(), (*mapping, "fields"): self._rules()}).items():
            if table:
                yield f"[{dotted(path)}]"
                remarks = notes if path == (self._section, self.name, "fields") else {}
                yield from (assignment(name, value) + remarks.get(name, "") for name, value in table.items())
                yield ""

    @property
    def _section(self) -> str:
        return "domains" if self.is_domain else "entities"

    def _lists(self) -> dict[str, list[str]]:
        return {self._list_of(column): column.codes for column in self.fields if column.kind == "code"}

    def _list_of(self, column: ProposedColumn) -> str:
        name = f"{self.name}_{column.name}"
        is_name = re.fullmatch(r"[A-Za-z0-9_-]{1,46}", name)
        return free_name(name if is_name else f"{self.name[:40]}_{self.columns.index(column) + 1}", self.taken_lists)

    def _model(self) -> dict[str, dict[str, Any]]:
        fields = {
            column.name: {"kind": column.kind} | ({"list": self._list_of(column)} if column.kind == "code" else {})
            for column in self.fields
        }
        named = next((column.codes for column in self.columns if column.kind == PUBLISHER), [self.publisher])
        publishers: dict[str, Any] = {code: {} for code in named if code}
        return {"fields": fields} | ({"publishers": publishers} if self.is_domain and publishers else {})

    def _settings(self) -> dict[str, Any]:
        unread = [column.header for column in self.columns if column.kind in (LEFT_OUT, ONLY_KEY) and not column.in_key]
        return {name: value for name, value in {"sheet": self.sheet, **self.reading, "ignore": unread}.items() if value}

    def _rules(self) -> dict[str, Any]:
        key = [column.header for column in self.columns if column.in_key]
        rules: dict[str, Any] = {"key": key[0] if len(key) == 1 else key}
        if senders := [column.header for column in self.columns if column.kind == PUBLISHER]:
            rules[PUBLISHER] = senders[0]
        # A column needs no rule if its header is its field's name.
        return rules | {
            column.name: column.rule
            for column in self.fields
            if column.rule != column.header or fold(column.header) != fold(column.name)
        }


def as_toml(proposals: list[Proposal]) -> str:
    lists = [(path[1], codes) for proposal in proposals for path, codes in proposal.edits() if path[0] == "lists"]
    lines = [line for proposal in proposals for line in proposal.toml_lines()]
    return "\n".join([*lines, *(["[lists]"] if lists else []), *(assignment(*each) for each in lists)]).strip() + "\n"


def field_name(header: str, taken: Collection[str]) -> str:
    """In lower case with underscores, and unlike any that is taken or has a meaning of its own."""
    words = words_of(header.replace("%", " percent "))
    name = "_".join(words).encode()[: MAX_COLUMN_NAME_BYTES - 8].decode(errors="ignore").strip("_") or "column"
    return free_name(f"{name}_value" if fold(name) in map(fold, _TAKEN) else name, taken)


def free_name(name: str, taken: Collection[str]) -> str:
    folded = set(map(fold, taken))
    numbered = (f"{name}_{number}" for number in range(2, len(folded) + 3))
    return next(each for each in (name, *numbered) if fold(each) not in folded)
