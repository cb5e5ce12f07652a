"""What every step of a running batch is given. Steps return their results, and keep none of them here."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from psycopg.sql import Composable, Identifier

from hub.config.document import Configuration, Job
from hub.db.statements import Statements, planner
from hub.engine.copier import Copier
from hub.models import Batch, Load, Location
from hub.schema.entities import Entity

statements = Statements(__file__)

FAULTS = Identifier("batch_faults")


@dataclass
class Journal:
    """What the steps tell the user as they go. It outlives a step that fails, and the report is made from it."""

    report_progress: Callable[[dict[str, Any]], None]
    notes: list[dict[str, Any]] = field(default_factory=list)
    holds: list[tuple[str, str]] = field(default_factory=list)
    """The code and message of each reason to wait for a steward."""
    timings: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    _phase: str = "starting"
    _since: float = field(default_factory=time.perf_counter)

    def stop_clock(self, next_phase: str = "") -> None:
        now = time.perf_counter()
        self.timings[self._phase] += now - self._since
        self._phase, self._since = next_phase, now


class Objection(NamedTuple):
    """Why a publisher's row cannot be applied; see `hub.engine.objections`."""

    entity: str
    publisher: str | None
    key: str | None
    field: str | None
    value: str | None
    code: str
    message: str

    @property
    def row(self) -> tuple[str | None, ...]:
        return self.entity, self.publisher, self.key


@dataclass(frozen=True)
class Run:
    """The batch and its configuration, with the means to run SQL and to write to the journal."""

    faults: ClassVar[Identifier] = FAULTS
    """The temporary table of the messages about single rows."""

    batch: Batch
    configuration: Configuration
    journal: Journal
    copier: Copier = field(default_factory=Copier)
    objections: tuple[Objection, ...] = ()
    """The rows that earlier attempts at this batch found unacceptable, and that this one rejects."""

    @property
    def load(self) -> Load:
        return self.batch.load

    @property
    def location(self) -> Location:
        return self.batch.location

    @property
    def preview(self) -> bool:
        return self.batch.preview

    @property
    def job(self) -> Job:
        return self.configuration.job(self.batch.job)

    @property
    def entities(self) -> dict[str, Entity]:
        """The entities of the batch's job, each after the ones that it refers to."""
        return {name: self.configuration.all_entities[name] for name in self.configuration.entities_of(self.batch.job)}

    @property
    def queue_entities(self) -> list[Entity]:
        """All entities of the batch's queue, in that order. A change can reach any of them through a reference."""
        queue_of = self.configuration.queue_of
        return [entity for name, entity in self.configuration.all_entities.items() if queue_of[name] == self.job.queue]

    @property
    def approving_jobs(self) -> dict[str, str]:
        """For each entity of its queue that some job wants approved, that job."""
        jobs = self.configuration.all_jobs.items()
        asking = [name for name, job in jobs if job.approval and job.queue == self.job.queue]
        return {entity: name for name in asking for entity in self.configuration.entities_of(name)}

    @property
    def may_list_changes(self) -> bool:
        """Whether the batch could end as a preview, or has to be compared with one."""
        return bool(self.preview or self.journal.holds or self.batch.approves_id or self.approving_jobs)

    def flush(self) -> None:
        """Wait for the rows that are being copied, after which the connection is free."""
        self.copier.wait()

    def note(self, level: str, code: str, message: str, **where: Any) -> None:
        """Add a message that is about no single row. `where` takes entity, key, sheet, line, column and value."""
        self.journal.notes.append({"level": level, "code": code, "message": message, **where})

    def hold(self, code: str, message: str) -> None:
        """Make the batch wait for a steward."""
        self.journal.holds.append((code, message))

    def progress(self, phase: str, rows: int | None = None, share: float | None = None) -> None:
        self.journal.stop_clock(phase)
        self.journal.report_progress({"phase": phase, "rows": rows, "share": share})

    def sql(
        self, name: str, values: Mapping[str, Any] | None = None, prepare: bool = False, /, **parts: Composable
    ) -> Any:
        """Run one of the engine's statements, which may name the location, the batch and its faults."""
        return statements.run(name, {**self.values, **(values or {})}, prepare, faults=FAULTS, **parts)

    @property
    def values(self) -> dict[str, Any]:
        return {"location": self.location.pk, "batch": self.batch.pk, "publisher": self.load.publisher or None}


@contextmanager
def hashed_joins(wanted: bool = True) -> Iterator[None]:
    """Make PostgreSQL hash its joins.

    Its statistics miss the rows that this transaction wrote, so it may take a large table for empty and choose a
    nested loop that runs for hours. A statement that needs only a few records can still use the index, with LATERAL
    or with `id = ANY (ARRAY(...))`.
    """
    with planner(enable_nestloop=not wanted, enable_mergejoin=not wanted):
        yield
