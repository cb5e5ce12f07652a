"""The SQL expressions that lay an input row over its stored record."""

from collections.abc import Iterator

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration
from hub.db.statements import commas
from hub.engine.input_table import InputTable
from hub.engine.references import sent_cell
from hub.engine.state import statements
from hub.records.local_times import stored_zone
from hub.records.read import column_type
from hub.records.references import with_keys
from hub.schema.fields import ITEM_SEPARATOR, Field

# A cleaned time is in UTC if it ends in Z, and else in the zone of its site.
LOCAL_TIME = "CASE WHEN right({sent}, 1) NOT IN ('Z', '') THEN {sent}::timestamp END AS {local}"
INSTANT = "coalesce({local} AT TIME ZONE zone, NULLIF({sent}, '')::timestamptz) AS {alias}"


class Comparison:
    """The expressions over `incoming`, an input row, and `stored`, its record if there is one."""

    def __init__(self, configuration: Configuration, table: InputTable) -> None:
        self.configuration = configuration
        self.table = table
        self.entity = table.entity
        single = (field for field in self.entity.fields if not field.many)
        self.times = [field for field in single if field.kind == "datetime" and field.name in table.sent]
        if self.entity.is_certified:
            self.times = []

    @property
    def columns(self) -> Composable:
        """The record as it is to be, without its key."""
        typed = (
            SQL("{} AS {}").format(self.planned(field), Identifier(str(field.column))) for field in self.table.fields
        )
        return commas([*typed, SQL("{} AS attributes").format(self._attributes())])

    @property
    def differs(self) -> Composable:
        return SQL(" OR ").join(self._differences())

    @property
    def joins(self) -> Composable:
        """What the expressions need besides `incoming` and `stored`."""
        return SQL(" ").join(self._joins())

    def planned(self, field: Field) -> Composable:
        """The value that the record is to have."""
        if not field.column:
            return SQL("({} ->> {})").format(self._attributes(), Literal(field.name))
        if field.name not in self.table.sent:
            return self.stored(field)
        return SQL("CASE WHEN {} IS NULL THEN {} ELSE {} END").format(
            self.sent(field), self.stored(field), self.typed(field)
        )

    def sent(self, field: Field) -> Composable:
        if field.column:
            return Identifier("incoming", field.name)
        return SQL("(incoming.attributes ->> {})").format(Literal(field.name))

    def stored(self, field: Field) -> Composable:
        if field.column:
            return Identifier("stored", field.column)
        return SQL("(stored.attributes ->> {})").format(Literal(field.name))

    def typed(self, field: Field) -> Composable:
        if field.target:
            return SQL("{}.ids" if field.many else "{}.ids[1]").format(self.table.resolved(field))
        if field in self.times:
            return Identifier("times", f"instant_{self.times.index(field)}")
        text = SQL("NULLIF({}, '')").format(self.sent(field))
        if field.many:
            return SQL("string_to_array({}, {})").format(text, Literal(ITEM_SEPARATOR))
        return SQL("{}::{}").format(text, column_type(self.entity, field))

    def _attributes(self) -> Composable:
        kept: Composable = SQL("coalesce(stored.attributes, '{}')")
        if "attributes" not in self.table.sent:
            return kept
        if "operation" in self.table.sent:
            kept = SQL("CASE WHEN incoming.operation = 'replace' THEN '{{}}' ELSE {} END").format(kept)
        layers = [kept, SQL("coalesce(incoming.attributes, '{}')")]
        layers += [
            SQL("jsonb_strip_nulls(jsonb_build_object({}, {}))").format(Literal(field.name), self.typed(field))
            for field in self.times
            if not field.column
        ]
        layers += [self._reference(field) for field in self.table.sent_references if not field.column]
        return SQL("jsonb_strip_nulls({})").format(SQL(" || ").join(layers))

    def _reference(self, field: Field) -> Composable:
        """An object with the ids of a declared reference, to lay over the keys that were sent."""
        resolved = self.table.resolved(field)
        layer: Composable = SQL("jsonb_build_object({}, {}.attribute)").format(field.name, resolved)
        if field.to_domain:
            # Another key of the same golden record is no change.
            new, old = (with_keys(each, [field]) for each in (layer, SQL("stored.attributes")))
            layer = SQL(
                "CASE WHEN {0} ->> {2} = {1} ->> {2} AND stored.attributes -> {2} -> {3} IS NOT NULL"
                " THEN jsonb_build_object({2}, stored.attributes -> {2}) ELSE {4} END"
            ).format(new, old, field.name, field.target, layer)
        return SQL("CASE WHEN {}.ids IS NULL THEN '{{}}' ELSE {} END").format(resolved, layer)

    def _differences(self) -> Iterator[Composable]:
        yield SQL("stored.id IS NULL OR incoming.operation = 'delete' OR incoming.new_key IS NOT NULL")
        for field in self.table.sent_fields:
            yield SQL("({} IS NOT NULL AND {} IS DISTINCT FROM {})").format(
                self.sent(field), self.typed(field), self.stored(field)
            )
        if "attributes" in self.table.sent:
            yield SQL("(incoming.attributes IS DISTINCT FROM stored.attributes AND {} <> stored.attributes)").format(
                self._attributes()
            )

    def _joins(self) -> Iterator[Composable]:
        for field in self.table.sent_references:
            yield SQL("LEFT JOIN {0} ON {0}.sent = {1}").format(self.table.resolved(field), sent_cell(field))
        if self.times:
            numbered = [
                {"sent": self.sent(field), "local": self.local(field), "alias": Identifier(f"instant_{position}")}
                for position, field in enumerate(self.times)
            ]
            yield statements.compose(
                "times",
                site_zone=self._zone_of_site(),
                location_zone=Literal(self.configuration.location.time_zone),
                locals=commas(SQL(LOCAL_TIME).format(**parts) for parts in numbered),
                instants=commas(SQL(INSTANT).format(**parts) for parts in numbered),
            )

    def local(self, field: Field) -> Composable:
        return Identifier(f"local_{self.times.index(field)}")

    def _zone_of_site(self) -> Composable:
        if self.entity.zone_field:
            return self.planned(self.entity.field[self.entity.zone_field])
        if not self.entity.belongs_to:
            return SQL("NULL")
        stored = stored_zone(self.entity, self.configuration.all_entities)
        site = self.entity.field[self.entity.belongs_to]
        if site.name not in self.table.sent:
            return stored
        resolved = self.table.resolved(site)
        return SQL("CASE WHEN {} IS NULL THEN {} ELSE {}.time_zone END").format(self.sent(site), stored, resolved)
