"""What the steps of one running batch share."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from psycopg.sql import Composable, Identifier, Literal

from hub.config.document import Configuration, Job
from hub.db.statements import Statements, planner
from hub.engine.copier import Copier
from hub.engine.input_table import InputTable
from hub.errors import Refused
from hub.models import Batch
from hub.schema.entities import Entity

if TYPE_CHECKING:
    from hub.engine.fast_path.shortcuts import Shortcuts
    from hub.engine.stage import Part

statements = Statements(__file__)

FAULTS = Identifier("batch_faults")


class StartOver(Exception):
    """A shortcut's assumption has failed."""


@dataclass
class Counts:
    """What became of an entity's input rows."""

    rows: int = 0
    created: int = 0
    updated: int = 0
    deleted: int = 0
    rejected: int = 0
    quarantined: int = 0
    repeats: int = 0
    moved: int = 0

    @property
    def unchanged(self) -> int:
        return self.rows - self.created - self.updated - self.deleted - self.rejected - self.quarantined - self.repeats

    def as_json(self) -> dict[str, int]:
        return {"rows": 0, "created": 0, "updated": 0, "unchanged": self.unchanged} | asdict(self)


@dataclass
class FieldChanges:
    changed: int = 0
    cleared: int = 0


class Run:
    faults = FAULTS

    def __init__(
        self,
        batch: Batch,
        configuration: Configuration,
        progress: Callable[[dict[str, Any]], None],
        takes_shortcuts: bool,
    ) -> None:
        self.batch = batch
        self.load = batch.load
        self.location = batch.location
        self.configuration = configuration
        self.preview = batch.preview
        self.status: str = Batch.Status.RUNNING
        self.copier = Copier()
        self.parts: list[Part] = []
        self.inputs: dict[str, InputTable] = {}
        self.takes_shortcuts = takes_shortcuts
        self.shortcuts: dict[str, Shortcuts] = {}
        self.counts: dict[str, Counts] = defaultdict(Counts)
        self.field_changes: dict[str, dict[str, FieldChanges]] = defaultdict(lambda: defaultdict(FieldChanges))
        self.created_ids: dict[str, tuple[int, int]] = {}
        self.written: set[str] = set()
        """The entities whose records it has changed."""
        self.whole_rows: dict[str, int] = {}
        self.extras: dict[str, Any] = {}
        self.also_shown: list[str] = []
        """Digests of further effects that a preview shows, and that an approval must reproduce."""
        self.also_listed: list[Composable] = []
        """SELECTs of those effects, in the columns of a change."""
        self.notes: list[dict[str, Any]] = []
        self.holds: dict[str, list[str]] = defaultdict(list)
        self.timings: dict[str, float] = defaultdict(float)
        self._report_progress = progress
        self._phase = ("starting", time.perf_counter())

    @property
    def job(self) -> Job:
        return self.configuration.job(self.batch.job)

    @property
    def entities(self) -> dict[str, Entity]:
        return {name: self.configuration.all_entities[name] for name in self.configuration.entities_of(self.batch.job)}

    def open_part(self, entity_name: str, **options: Any) -> "Part":
        """Start one table of the input. The options are those of `Part`."""
        from hub.engine.fast_path.shortcuts import Shortcuts
        from hub.engine.stage import Part

        entity = self.configuration.entity(entity_name)
        if entity.name not in self.entities:
            raise Refused(
                "entity_not_in_job",
                f"The job '{self.batch.job}' takes no {entity.plural}. "
                f"Use the job '{self.configuration.job_for(entity.name)}'.",
            )
        self.flush()
        if entity.name not in self.inputs:
            self.inputs[entity.name] = InputTable.create(entity, f"batch_input_{len(self.inputs)}")
            self.shortcuts[entity.name] = Shortcuts(self, self.inputs[entity.name])
        self.parts.append(Part(self, self.inputs[entity.name], len(self.parts), self.shortcuts[entity.name], **options))
        return self.parts[-1]

    def flush(self) -> None:
        """Wait for the chunks that are being copied, after which the connection is free."""
        self.copier.wait()

    def note(self, level: str, code: str, message: str, **where: Any) -> None:
        """A message about no single row. `where` takes entity, sheet, line, column and value."""
        self.notes.append({"level": level, "code": code, "message": message, **where})

    def hold(self, code: str, message: str) -> None:
        self.holds[code].append(message)

    def progress(self, phase: str, rows: int | None = None, share: float | None = None) -> None:
        self.stop_clock(phase)
        self._report_progress({"phase": phase, "rows": rows, "share": share})

    def stop_clock(self, next_phase: str = "") -> None:
        (phase, since), now = self._phase, time.perf_counter()
        self.timings[phase] += now - since
        self._phase = (next_phase, now)

    def sql(self, name: str, values: Mapping[str, Any] | None = None, /, **parts: Composable) -> Any:
        """Run one of the engine's statements, which may name the location, the batch and its faults."""
        return statements.run(name, {**self.values, **(values or {})}, faults=FAULTS, **parts)

    @property
    def values(self) -> dict[str, Any]:
        return {"location": self.location.pk, "batch": self.batch.pk, "publisher": self.load.publisher or None}

    def touched(self, entity: Entity) -> Composable:
        """A SELECT of the id and operation of each record that this batch has changed so far."""
        first, last = self.created_ids.get(entity.name, (0, 0))
        return statements.compose(
            "touched",
            table=Identifier(entity.table),
            entity=Literal(entity.name),
            batch=Literal(self.batch.pk),
            first=Literal(first),
            last=Literal(last),
        )


@contextmanager
def hashed_joins(wanted: bool = True) -> Iterator[None]:
    """Statistics know nothing of the rows that this transaction wrote, and after a large rollback they call a
    table empty. A nested loop that trusts them takes hours, so joins are hashed. A statement that needs only a
    few records names them for the index: with LATERAL, or with `id = ANY (ARRAY(...))`.
    """
    with planner(enable_nestloop=not wanted, enable_mergejoin=not wanted):
        yield
