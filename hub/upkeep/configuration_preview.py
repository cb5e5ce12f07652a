"""What a new configuration would do. It is really applied, with the batches that it starts, and then rolled back."""

import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from difflib import unified_diff
from typing import Any

from django.db import transaction
from django.db.models import Count, Min
from django.utils import timezone

from hub.batches.report import message_json, report
from hub.config.document import Configuration, get_configuration
from hub.config.editing import written
from hub.config.shapes import Path, dotted
from hub.db.statements import execute
from hub.models import Batch, Contribution, Location
from hub.schema.entities import Entity
from hub.upkeep.configure import check, configure, last_usable, lock_configuration, resulting_text, show, version_of
from hub.upkeep.quality import failing_checks

EXAMPLES = 10


@dataclass(frozen=True)
class Difference:
    path: str
    before: str | None
    after: str | None
    """As TOML writes it. None where the setting is absent."""


@dataclass(frozen=True)
class Faults:
    """The stored values of one field that would get one kind of message."""

    entity: str | None
    field: str | None
    code: str
    count: int
    examples: list[dict[str, Any]]


@dataclass(frozen=True)
class Hidden:
    entity: str
    field: str | None
    records: int
    message: str


@dataclass(frozen=True)
class Failing:
    """A new or changed check that stored records do not pass."""

    entity: str
    check: str
    records: int


@dataclass(frozen=True)
class Effect:
    """A batch that the change would start."""

    description: str
    status: str
    counts: dict[str, dict[str, int]]
    golden: dict[str, dict[str, int]]

    @property
    def summary(self) -> str:
        if self.status == Batch.Status.FAILED:
            return "it would fail"
        changes = [
            f"{what}{name}: {count:,}"
            for what, by_entity in (("records ", self.counts), ("golden records ", self.golden))
            for counts in by_entity.values()
            for name, count in counts.items()
            if count and name not in ("rows", "unchanged")
        ]
        return ", ".join(changes) or "no record changes"


@dataclass
class Preview:
    version: int
    """The version in force, with which the document was compared."""
    changed: bool
    differences: list[Difference]
    diff: str
    unconverted: list[Faults] = field(default_factory=list)
    """Values that their field would not take."""
    warnings: list[Faults] = field(default_factory=list)
    """All else that its batches would report, such as contributions that go to quarantine."""
    hidden: list[Hidden] = field(default_factory=list)
    failing: list[Failing] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)

    @property
    def would_fail(self) -> bool:
        return any(effect.status == Batch.Status.FAILED for effect in self.effects)

    def as_json(self) -> dict[str, Any]:
        return {"preview": True, **asdict(self)}


@transaction.atomic
def preview_configuration(location: Location, text: str, actor: str, replace: bool = False) -> Preview:
    check(location, text, replace)  # A faulty document need not wait for running batches.
    lock_configuration(location)
    version, before, after = version_of(location), show(location), resulting_text(location, text, replace)
    old = last_usable(location, version)
    configured = configure(location, text, actor, replace)
    lines = unified_diff(before.splitlines(), show(location).splitlines(), n=2, lineterm="")
    differences = list(_differences(tomllib.loads(before), tomllib.loads(after)))
    preview = Preview(version, configured.changed, differences, "\n".join(list(lines)[2:]))
    if configured.changed:
        new = get_configuration(location)
        preview.hidden = list(_hidden(location, old, new))
        for batch in configured.batches:
            _try(batch, preview)
        preview.failing = list(_failing(location, old, new))
    transaction.set_rollback(True)
    return preview


def _try(batch: Batch, preview: Preview) -> None:
    from hub.queues.run_batch import run_batch

    # A batch's temporary tables are dropped or emptied when it commits. A preview never commits, so drop
    # those of the last batch here.
    execute("DISCARD TEMP")
    batch.refresh_from_db()
    batch.started_at = timezone.now()
    run_batch(batch, lambda progress: None)
    batch.refresh_from_db()
    outcome = report(batch)
    preview.effects.append(Effect(batch.load.description, batch.status, outcome["counts"], outcome.get("golden", {})))
    groups = batch.messages.exclude(level="info").values("entity", "column", "code")
    for group in groups.annotate(count=Count("pk"), first=Min("position")).order_by("first"):
        entity, column, code = group["entity"], group["column"], group["code"]
        first = batch.messages.filter(entity=entity, column=column, code=code).order_by("position")[:EXAMPLES]
        examples = [{name: message_json(each)[name] for name in ("key", "value", "message")} for each in first]
        is_value = bool(column and examples[0]["value"])
        (preview.unconverted if is_value else preview.warnings).append(
            Faults(entity, column, code, group["count"], examples)
        )


def _failing(location: Location, old: Configuration, new: Configuration) -> Iterator[Failing]:
    for name, entity in new.all_entities.items():
        earlier = old.all_entities[name].checks if name in old.all_entities else ()
        found = failing_checks(location, entity, [check for check in entity.checks if check not in earlier])
        yield from (Failing(name, check, counts["failing"]) for check, counts in found.items() if counts["failing"])


def _differences(before: Any, after: Any, path: Path = ()) -> Iterator[Difference]:
    sides = [side for side in (before, after) if side is not None]
    if before == after:
        return
    are_codes = path[0:1] == ["lists"] and len(sides) == 2
    if all(isinstance(side, dict) for side in sides) and (len(sides) == 2 or _holds_tables(sides[0].values())):
        old, new = before or {}, after or {}
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), [*path, name])
    elif all(isinstance(side, list) for side in sides) and (are_codes or any(map(_holds_tables, sides))):
        old, new = before or [], after or []
        gone, come = ([each for each in one if each not in other] for one, other in ((old, new), (new, old)))
        if not gone and not come:  # Only their order differs.
            gone, come = old, new
        yield from (Difference(dotted(path), written(each), None) for each in gone)
        yield from (Difference(dotted(path), None, written(each)) for each in come)
    else:
        yield Difference(dotted(path), *(None if side is None else written(side) for side in (before, after)))


def _holds_tables(members: Any) -> bool:
    return any(isinstance(member, dict) for member in members)


def _hidden(location: Location, old: Configuration, new: Configuration) -> Iterator[Hidden]:
    for entity in old.all_entities.values():
        for name, records, message in _leaving_view(location, entity, new.all_entities.get(entity.name)):
            if count := records.count():
                what = "contribution" if records.model is Contribution else "record"
                yield Hidden(entity.name, name, count, message.format(f"{count:,} {what}{'' if count == 1 else 's'}"))


def _leaving_view(location: Location, entity: Entity, new: Entity | None) -> Iterator[tuple[str | None, Any, str]]:
    """The field if it is only one, the records concerned, and a message with a place for their number."""
    kept = "The data is kept, and returns when it is declared again."
    if new is None or new.is_certified != entity.is_certified:
        yield None, entity.records(location), f"It vanishes from view, with its {{}}. {kept}"
        return
    if entity.is_mastered and not new.is_mastered:
        message = "It is no longer mastered, so its {} vanish from view. Its records stay, and all data is kept."
        yield None, entity.input.records(location), message
    for name in (each.name for each in entity.declared if each.name not in new.field):
        records = entity.records(location).filter(attributes__has_key=name)
        if entity.is_certified:
            yield name, records, f"It vanishes from the golden records, though it is filled in {{}}. {kept}"
        else:
            yield name, records, "Its column vanishes from forms and SQL views. It is kept as a text attribute in {}."
