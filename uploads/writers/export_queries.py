"""The SELECT behind each export: text columns for a table, or one JSON object a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import commas, execute
from hub.golden.reading import views
from hub.models import Location
from hub.records import read
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR, Field
from uploads.headers import header_of_attribute

NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_BARE = {
    "boolean": "{text} IN ('true', 'false')",
    "integer": "{text} ~ {number}",
    "decimal": "{text} ~ {number} AND (length({text}) <= 16 OR strpos({text}, '.') = 0)",
}
"""Which stored texts JSON writes without quotes. A number that a float would change stays text."""


@dataclass(frozen=True)
class Column:
    header: str
    text: Composable
    is_list: bool = False
    """Its items are joined by ITEM_SEPARATOR."""
    is_number: bool = False


class Records:
    """The queries that export an entity which is no domain."""

    order: Composable = SQL('ORDER BY key COLLATE "C"')

    def __init__(self, location: Location, entity: Entity, as_of: int | None, ids: Sequence[int] | None) -> None:
        self.entity = entity
        self.rows = self._rows(location, as_of, ids)

    def table(self, columns: Sequence[Column]) -> Composable:
        selected = commas(column.text for column in columns)
        return SQL("SELECT {} FROM ({}) AS record {}").format(selected, self.rows, self.order)

    def json_lines(self) -> Composable:
        members = commas(SQL("{} AS {}").format(value, Identifier(name)) for name, value in self._members().items())
        return SQL("SELECT row_to_json(line) FROM (SELECT {} FROM ({}) AS record {}) AS line").format(
            members, self.rows, self.order
        )

    def columns(self) -> list[Column]:
        typed = [
            Column(field.name, _as_text(field), field.many, field.kind == "decimal") for field in self.entity.columns
        ]
        return [*typed, *self._attribute_columns()]

    def _rows(self, location: Location, as_of: int | None, ids: Sequence[int] | None) -> Composable:
        return read.documents(location, self.entity, ids, as_of)

    def _members(self) -> dict[str, Composable]:
        members = {field.name: _member(field) for field in self.entity.main_fields}
        attributes: Composable = SQL("attributes")
        if own_fields := [field.name for field in self.entity.main_fields if not field.column]:
            attributes = SQL("(attributes - {}::text[])").format(own_fields)
        for field in self.entity.declared:
            if field.is_attribute and (field.many or field.kind in _BARE):
                attributes += SQL(" || jsonb_strip_nulls(jsonb_build_object({}, {}))").format(
                    field.name, _as_json(field)
                )
        return members | {"attributes": attributes}

    def _attribute_columns(self) -> list[Column]:
        declared = {field.name: field for field in self.entity.declared}
        query = SQL("SELECT DISTINCT jsonb_object_keys(attributes) FROM ({}) AS record WHERE attributes <> '{{}}'")
        others = sorted({name for (name,) in execute(query.format(self.rows))} - declared.keys())
        return [
            *(
                Column(name, _attribute(name), is_number=field.kind in ("integer", "decimal"))
                for name, field in declared.items()
            ),
            *(Column(header_of_attribute(self.entity, name), _attribute(name)) for name in others),
        ]


class GoldenRecords(Records):
    order = SQL("ORDER BY record.id")

    def columns(self) -> list[Column]:
        links = SQL(
            "(SELECT string_agg(concat(link ->> 'publisher', ':', link ->> 'key'), {}) "
            "FROM jsonb_array_elements(links::jsonb) AS link)"
        ).format(Literal(ITEM_SEPARATOR))
        return [Column("golden_id", SQL("id::text")), *self._attribute_columns(), Column("links", links, is_list=True)]

    def _rows(self, location: Location, as_of: int | None, ids: Sequence[int] | None) -> Composable:
        return views.documents(location, self.entity, as_of=as_of, ids=ids)

    def _members(self) -> dict[str, Composable]:
        fields = {field.name: _member(field) for field in self.entity.declared}
        return {"golden_id": SQL("id::text"), **fields, "links": SQL("links::jsonb")}


class Links(Records):
    def __init__(self, location: Location, entity: Entity, as_of: int | None, ids: Sequence[int] | None) -> None:
        super().__init__(location, entity, as_of, ids)
        record = SQL('shown_id COLLATE "C"' if entity.is_mastered else "record.golden_id")
        self.order = SQL('ORDER BY {}, publisher COLLATE "C", key COLLATE "C"').format(record)

    def columns(self) -> list[Column]:
        return [Column(name, text) for name, text in self._members().items()]

    def _rows(self, location: Location, as_of: int | None, ids: Sequence[int] | None) -> Composable:
        return views.links(location, self.entity, as_of=as_of, ids=ids)

    def _members(self) -> dict[str, Composable]:
        return {"golden_id": SQL("shown_id"), "publisher": SQL("publisher"), "key": SQL("key")}


def _as_text(field: Field) -> Composable:
    column = Identifier(field.name)
    if field.many:
        return SQL("array_to_string({}, {})").format(column, Literal(ITEM_SEPARATOR))
    return SQL("to_json({}) #>> '{{}}'").format(column) if field.kind == "datetime" else column


def _attribute(name: str) -> Composable:
    return SQL("(attributes ->> {})").format(Literal(name))


def _member(field: Field) -> Composable:
    """A field beside the key in JSON, where an empty list is `[]`."""
    value, empty = (Identifier(field.name), "{}") if field.column else (_as_json(field), "[]")
    return SQL("coalesce({}, {})").format(value, empty) if field.many else value


def _as_json(field: Field) -> Composable:
    """A declared field as `hub.records.read.typed_value` gives it."""
    if not field.many:
        return _item_as_json(field, _attribute(field.name))
    return SQL("(SELECT jsonb_agg({}) FROM unnest({}) AS item)").format(
        _item_as_json(field, SQL("item")), read.declared_column(field)
    )


def _item_as_json(field: Field, text: Composable) -> Composable:
    if field.kind not in _BARE:
        return SQL("to_jsonb({})").format(text)
    return SQL(f"CASE WHEN {_BARE[field.kind]} THEN {{text}}::jsonb ELSE to_jsonb({{text}}) END").format(
        text=text, number=Literal(NUMBER)
    )
