"""The rules that a record must keep, beyond those of its single cells.

`in_force` lists an entity's rules, and is the only place to add one. The plan enforces them in SQL. A large input
takes its shortcuts only if every rule also has a counterpart in `fast_path/counterparts.py`. So a rule that is added
only here makes large inputs slower, but is never skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from psycopg.sql import NULL, SQL, Composable, Identifier, Literal

from hub.db.statements import commas
from hub.engine.comparison import Comparison
from hub.engine.input_table import PART_SHIFT, InputTable
from hub.engine.state import Run, statements
from hub.records import local_times
from hub.records.read import BOUND_LOCATION, owned
from hub.schema.entities import Entity
from hub.schema.fields import Field

KEY, NEW_KEY = SQL("incoming.key"), SQL("incoming.new_key")


@dataclass(frozen=True)
class Breach:
    """Rejects the rows for which `broken` is true. The message's `{}` stand for `shown`."""

    field: str
    code: str
    broken: Composable
    message: str
    shown: tuple[Composable, ...] = ()
    value: Composable | None = None

    def fault(self) -> Composable:
        first, *rest = map(Literal, self.message.split("{}", len(self.shown)))
        pieces = [first, *(piece for pair in zip(self.shown, rest, strict=True) for piece in pair)]
        return SQL("CASE WHEN {} THEN json_build_array({}, {}, {}, concat({})) END").format(
            self.broken, Literal(self.field), Literal(self.code), self.value or NULL, commas(pieces)
        )


class Rule:
    """A rule about one record has `breaches`. One that compares several records has `check_plan`."""

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        """The ways in which a row of this input could break it."""
        yield from ()

    def check_plan(self, run: Run, table: InputTable, plan: Composable) -> None:
        """Reject planned rows with `check.reject`, and take them out with `check.drop_rejected`."""

    def check_written(self, run: Run, table: InputTable, plan: Composable) -> None:
        """Called once the plan is carried out, if some of its rows were refused after `check_plan`."""


def in_force(entity: Entity) -> list[Rule]:
    rules: list[Rule] = [RenamesAreFree(), OnlyAsAllowed()]
    if entity.is_certified:
        return rules  # Certification checks a contribution, and quarantines it.
    rules += [Required(field) for field in entity.fields[1:] if field.required]
    rules += [ClearLocalTime(field) for field in entity.fields if field.kind == "datetime" and not field.many]
    if entity.in_order:
        rules.append(InOrder(*(entity.field[name] for name in entity.in_order)))
    if entity.belongs_to and entity.at_same_site:
        rules.append(AtSameSite(entity.field[entity.belongs_to], entity.field[entity.at_same_site]))
    # A mastered record is a golden record, which is flagged and never rejected.
    if entity.checks and not entity.is_mastered:
        rules.append(PassesChecks(entity))
    return rules


def as_sql(row: Comparison) -> dict[str, Composable]:
    """Two expressions: `any_broken` says whether a row breaks a rule, and `faults_of_row` lists its faults."""
    breaches = [breach for rule in in_force(row.entity) for breach in rule.breaches(row)]
    return {
        "any_broken": SQL(" OR ").join([SQL("false"), *(breach.broken for breach in breaches)]),
        "faults_of_row": commas(breach.fault() for breach in breaches),
    }


class RenamesAreFree(Rule):
    """A rename needs a record to rename, and a key that none has."""

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        if "new_key" not in row.table.sent:
            return
        entity = row.entity
        is_taken = statements.compose(
            "new_key_is_taken",
            table=Identifier(entity.table),
            owned=owned(BOUND_LOCATION, entity, "holder"),
            same_publisher=SQL("holder.publisher = incoming.publisher" if entity.keyed_by_publisher else "true"),
        )
        taken = f"Another {entity.name} already has the key '{{}}'. Choose a key that is free."
        yield Breach("new_key", "key_taken", is_taken, taken, (NEW_KEY,), NEW_KEY)
        is_absent = SQL("(incoming.new_key IS NOT NULL AND stored.id IS NULL)")
        absent = f"There is no {entity.name} '{{}}' to rename. Check the key, or leave new_key empty to create it."
        yield Breach("key", "unknown_key", is_absent, absent, (KEY,), KEY)


class OnlyAsAllowed(Rule):
    """A part of the input may be limited to creating, or to updating."""

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        name = row.entity.name
        for number, only in row.table.only.items():
            in_part = SQL('incoming."row" >> {} = {}').format(Literal(PART_SHIFT), Literal(number))
            if only == "update":
                broken = SQL("({} AND stored.id IS NULL AND incoming.operation IS NULL)").format(in_part)
                message = f"There is no {name} '{{}}', and this load only updates. Check the key."
                yield Breach("key", "unknown_key", broken, message, (KEY,), KEY)
            else:
                broken = SQL("({} AND stored.id IS NOT NULL AND ({}))").format(in_part, row.differs)
                message = f"The {name} '{{}}' exists, and this load only creates. Choose another key."
                yield Breach("key", "already_exists", broken, message, (KEY,), KEY)


@dataclass(frozen=True)
class Required(Rule):
    """A new record must have the field, and no row may clear it. A stored record that lacks it may stay so."""

    field: Field

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        lacks = SQL(
            "({} IS NULL AND (stored.id IS NULL OR {} IS NOT NULL) AND incoming.operation IS DISTINCT FROM 'delete')"
        ).format(row.planned(self.field), row.stored(self.field))
        message = f"The {self.field.name} is missing. Every {row.entity.name} needs one."
        yield Breach(self.field.name, "missing_value", lacks, message)


@dataclass(frozen=True)
class ClearLocalTime(Rule):
    field: Field

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        if self.field.name in row.table.local_times:
            sent, zone = row.sent(self.field), SQL("times.zone")
            unclear = local_times.is_unclear(row.local(self.field), row.typed(self.field), zone)
            yield Breach(self.field.name, local_times.UNCLEAR, unclear, local_times.MESSAGE, (sent, zone), sent)


@dataclass(frozen=True)
class InOrder(Rule):
    first: Field
    second: Field

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        first, second = self.first, self.second
        if row.table.sent & {first.name, second.name}:
            start, end = row.planned(first), row.planned(second)
            clock = SQL("to_char({} AT TIME ZONE times.zone, 'YYYY-MM-DD HH24:MI:SS')")
            message = f"The {second.name}, {{}}, is before the {first.name}, {{}}. Correct one of them."
            shown = (clock.format(end), clock.format(start))
            broken = SQL("{} < {}").format(end, start)
            yield Breach(second.name, "end_before_start", broken, message, shown, row.sent(second))


@dataclass(frozen=True)
class AtSameSite(Rule):
    """An event lists only sources of its own site."""

    site: Field
    sources: Field

    def breaches(self, row: Comparison) -> Iterator[Breach]:
        if row.table.sent & {self.site.name, self.sources.name}:
            site = row.planned(self.site)
            foreign = statements.compose("foreign_sources", site=site, sources=row.planned(self.sources))
            message = "The source '{}' is not at this event's site. List only that site's sources, or move the source."
            is_sent = self.sources.name in row.table.sent
            shared_site = SQL("{}.shared_site").format(row.table.resolved(self.sources)) if is_sent else NULL
            broken = SQL("({} IS DISTINCT FROM {} AND {} IS NOT NULL)").format(shared_site, site, foreign)
            yield Breach(self.sources.name, "source_of_other_site", broken, message, (foreign,), foreign)


@dataclass(frozen=True)
class PassesChecks(Rule):
    """The location's own checks. They are evaluated in Polars, so a large input's shortcuts use the same code."""

    entity: Entity

    def check_plan(self, run: Run, table: InputTable, plan: Composable) -> None:
        from hub.engine.checks import check_plan  # With Polars.

        check_plan(run, table, plan)

    def check_written(self, run: Run, table: InputTable, plan: Composable) -> None:
        from hub.engine.checks import flag_shared_values

        flag_shared_values(run, table, plan)
