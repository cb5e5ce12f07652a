"""Compares an input table with the stored records, and lists the rows that would change one.

A plan has the columns of the entity's table, holding each record as it is to be, and says which
input row asks for which operation.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from psycopg.sql import NULL, SQL, Composable, Identifier, Literal

from hub.db.statements import commas, execute
from hub.engine import check
from hub.engine.input_table import PART_SHIFT, InputTable
from hub.engine.state import Run, statements
from hub.records.read import column_type, owned
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR, Field

# A cleaned time is in UTC if it ends in Z, and else in the zone of its site.
LOCAL_TIME = "CASE WHEN right({sent}, 1) NOT IN ('Z', '') THEN {sent}::timestamp END AS {local}"
INSTANT = "coalesce({local} AT TIME ZONE zone, NULLIF({sent}, '')::timestamptz) AS {alias}"


@dataclass
class Plan:
    entity: Entity
    name: Composable
    rows: int
    """At most."""
    fields: list[Field]
    """The typed fields that may differ from what is stored."""


@dataclass(frozen=True)
class Rule:
    """Rejects the rows for which `broken` is true. The message's `{}` stand for `shown`."""

    field: str
    code: str
    broken: Composable
    message: str
    shown: tuple[Composable, ...] = ()
    value: Composable | None = None

    def fault(self) -> Composable:
        first, *rest = map(Literal, self.message.split("{}"))
        pieces = [first, *(piece for pair in zip(self.shown, rest, strict=True) for piece in pair)]
        return SQL("CASE WHEN {} THEN json_build_array({}, {}, {}, concat({})) END").format(
            self.broken, Literal(self.field), Literal(self.code), self.value or NULL, commas(pieces)
        )


def make_plan(run: Run, table: InputTable, label: str) -> Plan:
    """Plan the rows that pass every check."""
    entity, name = table.entity, table.beside(label)
    comparison = Comparison(run, table)
    rules = list(comparison.rules())
    create = SQL("CREATE TEMP TABLE {} ON COMMIT DROP AS {}").format(name, comparison.query(rules))
    rows = execute(create, run.values).rowcount
    if rules and rows:
        check.reject(run, table, "reject_broken_rules", plan=name)
    check.drop_rejected(run, table, name)
    return Plan(entity, name, rows, [*(entity.columns[:1] if "new_key" in table.sent else ()), *table.sent_fields])


class Comparison:
    """The expressions over `incoming`, an input row, and `stored`, its record if there is one."""

    def __init__(self, run: Run, table: InputTable) -> None:
        self.run = run
        self.table = table
        self.entity = table.entity
        single = (field for field in self.entity.fields if not field.many)
        self.times = [field for field in single if field.kind == "datetime" and field.name in table.sent]
        if self.entity.is_certified:
            self.times = []

    def query(self, rules: list[Rule]) -> Composable:
        stored = check.find_stored(self.run, self.table, self.entity, "stored", SQL("incoming.key"))
        any_broken = SQL(" OR ").join([SQL("false"), *(rule.broken for rule in rules)])
        return statements.compose(
            "plan",
            input=self.table.name,
            joins=SQL(" ").join([stored, *self._joins()]),
            columns=commas(
                [
                    *(SQL("{} AS {}").format(self.planned(f), Identifier(str(f.column))) for f in self.table.fields),
                    SQL("{} AS attributes").format(self._attributes()),
                ]
            ),
            differs=SQL(" OR ").join(self._differences()),
            any_broken=any_broken,
            faults=commas(rule.fault() for rule in rules),
        )

    def planned(self, field: Field) -> Composable:
        """The value that the record is to have."""
        if not field.column:
            return SQL("({} ->> {})").format(self._attributes(), Literal(field.name))
        if field.name not in self.table.sent:
            return self._stored(field)
        return SQL("CASE WHEN {} IS NULL THEN {} ELSE {} END").format(
            self._sent(field), self._stored(field), self._typed(field)
        )

    def _sent(self, field: Field) -> Composable:
        if field.column:
            return Identifier("incoming", field.name)
        return SQL("(incoming.attributes ->> {})").format(Literal(field.name))

    def _stored(self, field: Field) -> Composable:
        if field.column:
            return Identifier("stored", field.column)
        return SQL("(stored.attributes ->> {})").format(Literal(field.name))

    def _typed(self, field: Field) -> Composable:
        if field.target:
            return SQL("{}.ids" if field.many else "{}.ids[1]").format(Identifier(f"resolved_{field.name}"))
        if field in self.times:
            return Identifier("times", f"instant_{self.times.index(field)}")
        text = SQL("NULLIF({}, '')").format(self._sent(field))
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
            SQL("jsonb_strip_nulls(jsonb_build_object({}, {}))").format(Literal(field.name), self._typed(field))
            for field in self.times
            if not field.column
        ]
        return SQL("jsonb_strip_nulls({})").format(SQL(" || ").join(layers))

    def _differences(self) -> Iterator[Composable]:
        yield SQL("stored.id IS NULL OR incoming.operation = 'delete' OR incoming.new_key IS NOT NULL")
        for field in self.table.sent_fields:
            yield SQL("({} IS NOT NULL AND {} IS DISTINCT FROM {})").format(
                self._sent(field), self._typed(field), self._stored(field)
            )
        if "attributes" in self.table.sent:
            yield SQL("(incoming.attributes IS DISTINCT FROM stored.attributes AND {} <> stored.attributes)").format(
                self._attributes()
            )

    def _joins(self) -> Iterator[Composable]:
        for field in self.table.sent_fields:
            if field.target:
                yield SQL("LEFT JOIN {0} AS {1} ON {1}.sent = {2}").format(
                    self.table.beside(field.name), Identifier(f"resolved_{field.name}"), self._sent(field)
                )
        if self.times:
            numbered = [
                {"sent": self._sent(field), "local": self._local(field), "alias": Identifier(f"instant_{position}")}
                for position, field in enumerate(self.times)
            ]
            yield statements.compose(
                "times",
                site_zone=self._zone_of_site(),
                location_zone=Literal(self.run.configuration.location.time_zone),
                locals=commas(SQL(LOCAL_TIME).format(**parts) for parts in numbered),
                instants=commas(SQL(INSTANT).format(**parts) for parts in numbered),
            )

    def _local(self, field: Field) -> Composable:
        return Identifier(f"local_{self.times.index(field)}")

    def _zone_of_site(self) -> Composable:
        if self.entity.zone_field:
            return self.planned(self.entity.field[self.entity.zone_field])
        if not self.entity.belongs_to:
            return SQL("NULL")
        stored = SQL("(SELECT time_zone FROM hub_site WHERE id = stored.site_id)")
        if self.entity.belongs_to not in self.table.sent:
            return stored
        return SQL("CASE WHEN incoming.site IS NULL THEN {} ELSE resolved_site.time_zone END").format(stored)

    def rules(self) -> Iterator[Rule]:
        yield from self._existence_rules()
        for field in self.entity.fields[1:]:
            if field.required and not self.entity.is_certified:
                lacks = SQL("({} IS NULL AND (stored.id IS NULL OR {} IS NOT NULL) AND {})").format(
                    self.planned(field), self._stored(field), SQL("incoming.operation IS DISTINCT FROM 'delete'")
                )
                yield Rule(
                    field.name,
                    "missing_value",
                    lacks,
                    f"The {field.name} is missing. Every {self.entity.name} needs one.",
                )
        for field in self.times:
            if field.name in self.table.local_times:
                yield from self._clock_change_rules(field)
        if self.entity.in_order and self.table.sent.intersection(self.entity.in_order):
            yield self._order_rule(*(self.entity.field[name] for name in self.entity.in_order))
        if self.entity.at_same_site and self.table.sent & {self.entity.belongs_to, self.entity.at_same_site}:
            yield self._same_site_rule()

    def _existence_rules(self) -> Iterator[Rule]:
        name, key, new_key = self.entity.name, SQL("incoming.key"), SQL("incoming.new_key")
        if "new_key" in self.table.sent:
            is_taken = SQL(
                "({} IS NOT NULL AND (SELECT true FROM {} AS holder WHERE {} AND holder.key = {} AND {}))"
            ).format(
                new_key,
                Identifier(self.entity.table),
                owned(self.run.location, self.entity, "holder"),
                new_key,
                SQL("holder.publisher = incoming.publisher" if self.entity.keyed_by_publisher else "true"),
            )
            taken = f"Another {name} already has the key '{{}}'. Choose a key that is free."
            yield Rule("new_key", "key_taken", is_taken, taken, (new_key,), new_key)
            absent = f"There is no {name} '{{}}' to rename. Check the key, or leave new_key empty to create it."
            yield Rule(
                "key", "unknown_key", SQL("(incoming.new_key IS NOT NULL AND stored.id IS NULL)"), absent, (key,), key
            )
        for number, only in self.table.only.items():
            in_part = SQL('incoming."row" >> {} = {}').format(Literal(PART_SHIFT), Literal(number))
            if only == "update":
                broken = SQL("({} AND stored.id IS NULL AND incoming.operation IS NULL)").format(in_part)
                message = f"There is no {name} '{{}}', and this load only updates. Check the key."
                yield Rule("key", "unknown_key", broken, message, (key,), key)
            else:
                differs = SQL(" OR ").join(self._differences())
                broken = SQL("({} AND stored.id IS NOT NULL AND ({}))").format(in_part, differs)
                message = f"The {name} '{{}}' exists, and this load only creates. Choose another key."
                yield Rule("key", "already_exists", broken, message, (key,), key)

    def _clock_change_rules(self, field: Field) -> Iterator[Rule]:
        sent, zone = self._sent(field), SQL("times.zone")
        parts = {"local": self._local(field), "instant": self._typed(field)}
        skipped = "'{}' never happens in {}: the clocks go forward then. Correct the time, or add its offset."
        doubled = "'{}' happens twice in {}: the clocks go back then. Add its offset, such as +02:00."
        yield Rule(field.name, "skipped_time", statements.compose("is_skipped", **parts), skipped, (sent, zone), sent)
        yield Rule(field.name, "doubled_time", statements.compose("is_doubled", **parts), doubled, (sent, zone), sent)

    def _order_rule(self, first: Field, second: Field) -> Rule:
        start, end = self.planned(first), self.planned(second)
        shown = tuple(
            SQL("to_char({} AT TIME ZONE times.zone, 'YYYY-MM-DD HH24:MI:SS')").format(time) for time in (end, start)
        )
        message = f"The {second.name}, {{}}, is before the {first.name}, {{}}. Correct one of them."
        return Rule(
            second.name, "end_before_start", SQL("{} < {}").format(end, start), message, shown, self._sent(second)
        )

    def _same_site_rule(self) -> Rule:
        site, sources = (self.planned(self.entity.field[name]) for name in ("site", "sources"))
        foreign = statements.compose("foreign_sources", site=site, sources=sources)
        message = "The source '{}' is not at this event's site. List only that site's sources, or move the source."
        shared_site = SQL("resolved_sources.shared_site" if "sources" in self.table.sent else "NULL")
        broken = SQL("({} IS DISTINCT FROM {} AND {} IS NOT NULL)").format(shared_site, site, foreign)
        return Rule("sources", "source_of_other_site", broken, message, (foreign,), foreign)
