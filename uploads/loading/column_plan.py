"""Decides, from a table's headers alone, what each of its columns becomes."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, fold
from hub.schema.header_names import is_golden_id, targets_of
from uploads.config.document import EntityMapping, Rule
from uploads.headers import (
    batch_corrected,
    fold_header,
    likely_field,
    target_named,
    target_of,
    tidy_header,
    unnumbered,
)

MAX_NAMES_SHOWN = 30

Reading = tuple[Entity, EntityMapping]
StoredNames = Callable[[Entity, set[str]], set[str]]
"""Gives the names of an entity's stored attributes: at least those that resemble the given ones."""


@dataclass(frozen=True)
class Origin:
    """Where a target's cells come from: columns by position, or the rule's constant."""

    positions: tuple[int, ...]
    rule: Rule = field(default_factory=Rule)


@dataclass
class Plan:
    """How one table becomes one entity. `uploads.loading.map_chunk` carries it out."""

    entity: Entity
    mapping: EntityMapping
    headers: list[str]
    origins: dict[str, Origin] = field(default_factory=dict)
    """Where the cells come from, for each target: a field, or `attributes.NAME`."""
    others: dict[int, str] = field(default_factory=dict)
    """The columns that are kept only because nothing else claims them, with their attribute's name."""
    problems: list[Refused] = field(default_factory=list)
    """With any of these, the table cannot be loaded."""

    @property
    def columns(self) -> dict[str, str]:
        """Each target, with its header as messages name it."""
        columns = {
            target: " + ".join(self.headers[position] for position in origin.positions) or target
            for target, origin in self.origins.items()
        }
        source = self.entity.field["key"].computed_from
        return {"key": columns[source]} | columns if source in columns else columns

    @property
    def edits_golden_records(self) -> bool:
        return self.entity.input.is_certified and "key" not in self.origins and any(map(is_golden_id, self.origins))

    @property
    def has_key(self) -> bool:
        return (
            self.edits_golden_records or "key" in self.origins or self.entity.field["key"].computed_from in self.origins
        )

    def suggestions(self) -> dict[int, str]:
        """By position: the missing field that an unmapped column probably is, such as `country` for `Contry`."""
        lacking = [name for name in targets_of(self.entity) if name not in self.origins]
        if self.has_key:
            lacking = [name for name in lacking if name != "key"]
        likely = {position: likely_field(name, lacking) for position, name in self.others.items()}
        return {position: name for position, name in likely.items() if name}

    def check(self) -> None:
        if self.problems:
            raise self.problems[0]


def plan_table(headers: Sequence[str], readings: Sequence[Reading], stored: StoredNames | None = None) -> list[Plan]:
    """One plan for each entity that the table holds, in processing order.

    The rows of a flat list stand for its last entity, which therefore has the first claim to unmapped columns.
    """
    tidied = [tidy_header(header) for header in headers]
    plans = [Plan(entity, mapping, tidied) for entity, mapping in readings]
    for plan in plans:
        _follow_rules(plan)
    for plan in reversed(plans):
        _match_by_name(plan, [other for other in plans if other is not plan])
    claimed = set().union(*map(_claimed, plans))
    for plan in plans:
        if plan.mapping.other_columns == "keep" or (plan.mapping.other_columns is None and plan is plans[-1]):
            _keep_others(plan, claimed)
        if stored:
            _use_stored_spellings(plan, stored)
        if not plan.has_key:
            plan.problems.append(_no_key(plan))
    return plans


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMES_SHOWN} more" if len(names) > MAX_NAMES_SHOWN else ""
    return ", ".join(f"'{name[:100]}'" for name in names[:MAX_NAMES_SHOWN]) + more


def map_option(target: str, header: str) -> str:
    return f"--map {shlex.quote(f'{target}={header}')}"


def positions_of(header: str, headers: Sequence[str]) -> list[int]:
    """The columns with exactly this header, or else those that match it loosely."""
    exact = [position for position, other in enumerate(headers) if tidy_header(other) == tidy_header(header)]
    return exact or [position for position, other in enumerate(headers) if fold_header(header) in _spellings(other)]


def _spellings(header: str) -> set[str]:
    """`Notes` also means each of the columns `Notes (1 of 2)` and `Notes (2 of 2)`."""
    return {fold_header(header), fold_header(unnumbered(header))}


def _follow_rules(plan: Plan) -> None:
    for name, rule in plan.mapping.rules.items():
        target = target_named(plan.entity, name)
        if rule.value is not None:
            plan.origins[target] = Origin((), rule)
            continue
        found = {header: positions_of(header, plan.headers) for header in rule.headers or [name]}
        for header, positions in found.items():
            if not positions:
                message = f"There is no column '{header}' to read as {target}. The headers are {_named(plan)}."
                plan.problems.append(Refused("missing_column", message))
            elif len(positions) > 1:
                plan.problems.append(_duplicate(plan, target, *positions[:2]))
        if all(found.values()):
            plan.origins[target] = Origin(tuple(found[header][0] for header in rule.headers or [name]), rule)


def _match_by_name(plan: Plan, others: list[Plan]) -> None:
    # A column that makes the key still fills its own field, as `email` does with --map key=email.
    used = {position for target, origin in plan.origins.items() if target != "key" for position in origin.positions}
    mapped, used_by_others = set(plan.origins), set().union(*map(_claimed, others))
    for position, header in _unignored(plan):
        target = target_of(plan.entity, unnumbered(header))
        if not target or target in mapped or position in used:
            continue
        described = plan.entity.field.get(target)
        is_shared = target == "key" or bool(described and described.target)
        if position not in used_by_others or (is_shared and not _names_own_key(others, position)):
            _add(plan, target, position)


def _names_own_key(plans: list[Plan], position: int) -> bool:
    """A bare `key` belongs to one entity, where `Site key` is both a site's key and a source's site."""
    return any(fold(plan.headers[position]) == "key" for plan in plans)


def _keep_others(plan: Plan, claimed: set[int]) -> None:
    for position, header in _unignored(plan):
        if position not in claimed and header and not batch_corrected([header]):
            name = unnumbered(header).removeprefix(ATTRIBUTE) or header
            if name not in (declared.name for declared in plan.entity.declared):
                _add(plan, ATTRIBUTE + name, position)
                plan.others[position] = name


def _use_stored_spellings(plan: Plan, stored: StoredNames) -> None:
    """`Floor Area` goes into a stored `floor area`, and not beside it."""
    names = {target.removeprefix(ATTRIBUTE) for target in plan.origins if target.startswith(ATTRIBUTE)}
    if not names:
        return
    existing = stored(plan.entity, names) - {declared.name for declared in plan.entity.declared}
    free = {fold(name): name for name in sorted(existing - names, reverse=True)}
    respelled = {name: free.pop(fold(name)) for name in sorted(names - existing) if fold(name) in free}
    targets = {ATTRIBUTE + name: ATTRIBUTE + spelling for name, spelling in respelled.items()}
    plan.origins = {targets.get(target, target): origin for target, origin in plan.origins.items()}
    plan.others = {position: respelled.get(name, name) for position, name in plan.others.items()}


def _add(plan: Plan, target: str, position: int) -> None:
    if target not in plan.origins:
        plan.origins[target] = Origin((position,))
    elif earlier := plan.origins[target].positions:
        plan.problems.append(_duplicate(plan, target, earlier[0], position))


def _claimed(plan: Plan) -> set[int]:
    return {position for origin in plan.origins.values() for position in origin.positions}


def _unignored(plan: Plan) -> list[tuple[int, str]]:
    ignored = set(map(fold_header, plan.mapping.ignore))
    return [(position, header) for position, header in enumerate(plan.headers) if not _spellings(header) & ignored]


def _named(plan: Plan) -> str:
    return listed([header for header in plan.headers if header])


def _duplicate(plan: Plan, target: str, first: int, second: int) -> Refused:
    return Refused(
        "duplicate_header",
        f"Columns {first + 1} and {second + 1}, '{plan.headers[first]}' and '{plan.headers[second]}', would both be "
        f"read as '{target.removeprefix(ATTRIBUTE)}'. Rename or remove one, or map or ignore it by this name.",
    )


def _no_key(plan: Plan) -> Refused:
    likely = next((header for header in plan.headers if likely_field(header, ["key"])), "COLUMN")
    has_values = any(re.fullmatch(r"[\d\W]+", header) for header in plan.headers) and plan.headers[0] != "1"
    no_header = " If the file has no header, set `header_row = 0` in a mapping." if has_values else ""
    instead = plan.entity.field["key"].computed_from
    return Refused(
        "missing_key_column",
        f"There is no column 'key'{f' or {instead!r}' if instead else ''} among {_named(plan)}. Say which column "
        f"tells one {plan.entity.name} from another, with {map_option('key', likely)} or in a mapping.{no_header}",
    )
