"""Certification within one batch: what it begins with, each domain's turn, and its report."""

from collections.abc import Mapping
from dataclasses import astuple
from functools import partial
from operator import sub

from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.golden.certification import answers, training
from hub.golden.certification.actions import carry_out
from hub.golden.certification.domain_pass import Certification, FirstIds
from hub.golden.certification.edits import apply_edits, set_edits_aside
from hub.golden.certification.report import count_goldens, show
from hub.golden.reading import history
from hub.golden.scope import Scope
from hub.golden.tasks import KIND, Task
from hub.models import Batch
from hub.schema.header_names import GOLDEN_ID

statements = Statements(__file__)

ANALYSED_FROM = 10_000
"""After a batch that adds this many rows the tables are analysed, so that the next is not planned for small ones."""


class Certifier:
    """Certifies the domains of a batch's queue, one at a time."""

    def __init__(self, run: Run, tables: Mapping[str, InputTable]) -> None:
        self.run, self.tables = run, tables
        names = [entity.name for entity in run.queue_entities if entity.input.is_certified]
        self.scopes = [Scope(run.location, run.configuration, name) for name in names]
        self.certifications: dict[str, Certification] = {}

    def prepare(self, name: str) -> None:
        """Before the entity's input is written."""
        if table := self._table_with_edits(name):
            set_edits_aside(self.run, table)

    def certify(self, name: str, upserted: Effects) -> None:
        """`upserted` is what the batch has done so far."""
        with self.scopes[0].locked():
            if not self.certifications:
                self._begin(upserted)
            self.certifications[name].upserted = upserted
            if table := self._table_with_edits(name):
                apply_edits(self.certifications[name], table)
            self.certifications[name].certify()

    def resume(self, name: str, upserted: Effects) -> bool:
        """Certify again after all are written, for entities that refer to each other. False if nothing was due."""
        with self.scopes[0].locked():
            self.certifications[name].upserted = upserted
            return self.certifications[name].resume()

    def finish(self) -> Effects:
        with self.scopes[0].locked():
            for certification in self.certifications.values():
                certification.conclude()
        last = FirstIds(*statements.run("first_ids").fetchone())
        execute("SELECT set_config('assay.certifying', '', true)")
        effects = sum((each.effects for each in self.certifications.values()), Effects())
        effects.created_ids[history.LINK_IDS] = (self.first.link, last.link)
        effects.created_ids[history.GOLDEN_IDS] = (self.first.golden, last.golden)
        worked = [certification for certification in self.certifications.values() if certification.size]
        with self.scopes[0].locked():
            for name, certification in self.certifications.items():
                if certification.size or name in certification.upserted.counts:
                    count_goldens(certification, last, effects)
            for certification in worked:
                show(certification, last, effects)
        added = max(map(sub, astuple(last), astuple(self.first)))
        if min(added, sum(certification.size for certification in worked)) >= ANALYSED_FROM:
            statements.run("analyse")
        return effects

    def _table_with_edits(self, name: str) -> InputTable | None:
        table = self.tables.get(name)
        return table if table and GOLDEN_ID in table.sent else None

    def _begin(self, upserted: Effects) -> None:
        run = self.run
        statements.run("begin", run.values)
        self.first = FirstIds(*statements.run("first_ids").fetchone())
        for scope in self.scopes:
            self.certifications[scope.name] = self._start(scope, upserted)
            self.certifications[scope.name].references.coming = self.tables
        if run.batch.undoes:
            self._take_back(run.batch.undoes)
        elif run.load.kind == KIND:
            carry_out(run, self.certifications)
        for certification in self.certifications.values():
            if certification.has_new_answers:
                certification.learn()

    def _start(self, scope: Scope, upserted: Effects) -> Certification:
        return Certification(self.run, scope, self.first, self.tables.get(scope.name), upserted)

    def _take_back(self, undone: Batch) -> None:
        run = self.run
        links, goldens = (history.versions(run.location, kind, undone.pk) for kind in ("link", "golden"))
        statements.run("take_back", run.values, faults=run.faults, links=links, goldens=goldens)
        statements.run("follow_merges", {"reason": None})
        if is_rematch := _is_rematch(undone):
            statements.run("wait_again")
        for certification in self.certifications.values():
            certification.releases_candidates = not is_rematch
            certification.hierarchy.keep_waiting()
            answers.take_back(certification, undone.pk)
            certification.next_step = partial(training.keep_later_answers, certification)


def _is_rematch(batch: Batch) -> bool:
    """Whether the batch is a rematch, the undo of one, the undo of that, and so on."""
    while batch.undoes:
        batch = batch.undoes
    return batch.load.kind == KIND and Task.of(batch.load).action == "rematch"
