"""Certifies one domain within a batch: clean, link, choose values, fill the channels."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.publisher_codes import UNKNOWN
from hub.engine.shelf import Shelf
from hub.engine.state import Run
from hub.errors import WrongState
from hub.golden.certification.checks import check_goldens
from hub.golden.certification.hierarchy import Hierarchy, NewCircles
from hub.golden.certification.linking import Linker
from hub.golden.certification.quality import rewritten_fields
from hub.golden.certification.references import LEVELS_ONE_BY_ONE, References
from hub.golden.certification.work import Work
from hub.golden.channels import requests
from hub.golden.match_input import Said, matching_of, select_matchable
from hub.golden.scope import Scope, shared_statements
from hub.golden.stewardship.quarantine import SECOND_LINK
from hub.golden.survivorship import choose_values
from hub.golden.tasks import KIND
from hub.models import Link, Request
from hub.records.erased_keys import has_erased_keys, was_erased

statements = Statements(__file__)

NOTHING_TOUCHED = SQL("SELECT NULL::bigint AS id, NULL::text AS operation WHERE false")
EXACT_KINDS = ("integer", "decimal", "latitude", "longitude", "date", "datetime", "reference")
"""In these kinds punctuation carries meaning, so an echo must be exact."""
COMMON_KINDS = ("category", "code", "boolean", "country", "time_zone")
"""Many records share such a value, so it identifies none."""


@dataclass(frozen=True)
class FirstIds:
    """The batch's own links, golden records and requests have greater ids than these."""

    link: int
    golden: int
    request: int


class Certification:
    def __init__(self, run: Run, scope: Scope, first: FirstIds, input: InputTable | None, upserted: Effects) -> None:
        self.run = run
        self.scope = scope
        self.first = first
        self.input = input
        self.upserted = upserted
        """What the batch did before certification."""
        self.effects = Effects()
        """What certification adds to the report."""
        self.accepted: list[int] = []
        """Links whose contributions a steward takes as they are."""
        self.withheld: dict[int, dict[str, str | None]] = {}
        """For a link that a steward made, what stands in for each value that failed validation."""
        self.needs_required_fields = False
        """Whether the batch is refused if it leaves a golden record without a required value."""
        self.hierarchy = Hierarchy(run, scope, self.sql)
        self.references = References(run, scope, self.sql)
        self.has_run = False
        self.dropped = 0
        """How many malformed values were left out."""
        self.split_off: list[int] = []
        """Golden records that a steward starts from links of another."""
        self.said: list[Said] = []
        """What a steward's decision says about pairs of links."""
        self.has_new_answers = False
        self.releases_candidates = True
        """Whether what waits for a golden record is matched again when that loses a link."""
        self.next_step: Callable[[], None] | None = None
        """What a task or an undo does once the passes that it caused are over."""
        self.likely_unlinked = 0
        """How many contributions matching left apart from a likely duplicate."""
        self.withdrawn: Counter[str] = Counter()
        self.size = 0
        """How many contributions and golden records it has worked on."""

    def sql(self, name: str, values: Mapping[str, Any] | None = None, /, **parts: Composable) -> Any:
        own = {
            "batch": self.run.batch.pk,
            "is_undo": self.run.batch.undoes_id is not None,
            "first_link": self.first.link,
            "first_golden": self.first.golden,
        }
        return self.scope.sql(statements, name, {**own, **(values or {})}, faults=self.run.faults, **parts)

    def certify(self) -> None:
        """A pass can release what waited in quarantine, such as the children of a parent that it linked."""
        is_written = self.scope.entity.history_name in self.upserted.written
        touched = self.upserted.touched(self.run.batch, self.scope.entity) if is_written else NOTHING_TOUCHED
        counts = self.upserted.counts.get(self.scope.name)
        has_deletes = bool(counts and (counts.deleted or (self.input and "operation" in self.input.sent)))
        if has_deletes:
            (deleted,) = self.sql("unlink_deleted", touched=touched).fetchone()
            self.effects.counts[self.scope.name].deleted += deleted
        if self.input and self.input.returning:
            self.sql("revive_returned", touched=touched)
        self.references.follow_targets(self.upserted)
        if self.input or is_written or self.has_work():
            self.has_run = True
            self._pass(touched, is_first=True)
            self._further_passes()
            deleters = [code for code, publisher in self.scope.domain.publishers.items() if publisher.deletes]
            if has_deletes and deleters:
                self.sql("end_for_all", {"deleters": deleters})
                self._further_passes()
        while step := self.next_step:
            self.next_step = None
            step()
            self.has_run |= self.has_work()
            self._further_passes()

    def learn(self, whole: bool = False) -> None:
        """Fit the matcher to the answers or, if `whole`, to the records too."""
        if self.scope.domain.match != "key":
            from hub.golden.matching.match import relearn

            self.run.progress(f"learning to match {self.scope.entity.plural}")
            relearn(self.scope.location, matching_of(self.scope), select_matchable(self.scope), whole)

    def resume(self) -> bool:
        """Certify what has become due through entities that were written after this domain.

        False if there is nothing.
        """
        if self.references.coming is not None:
            self.references.coming = None
            self.references.follow_targets(self.upserted)
            self.sql("take_later")
        if not self.has_work():
            return False
        self.has_run = True
        self._further_passes()
        return True

    def conclude(self) -> None:
        """After the last pass: ask publishers to correct what is in quarantine, and report it."""
        if self.has_run:
            if self.needs_required_fields:
                self._require_fields()
            changed = SQL("SELECT record_id AS id FROM hub_superseded WHERE {} AND kind = 'link'")
            of_batch = SQL("location_id = %(location)s AND until = {}").format(Literal(self.run.batch.pk))
            requests.derive_rejects(self.scope, changed.format(of_batch))
            self._report_quarantine()
            check_goldens(self.run, self.scope, self.first.golden)

    def _further_passes(self) -> None:
        self._work_off()
        if self.references.mark_waiting():
            self._work_off()
        while waiting := self.hierarchy.worth_retrying():
            self.mark_due(waiting)
            self._work_off()

    def _work_off(self) -> None:
        passes = 0
        while self.has_work():
            if (passes := passes + 1) % LEVELS_ONE_BY_ONE == 0:
                self.references.mark_waiting()
            self._pass(NOTHING_TOUCHED, is_first=False)
            self.references.links_waiting = False

    def _pass(self, touched: Composable, is_first: bool) -> None:
        notes = self.run.journal.notes
        earlier_notes = len(notes)
        while True:
            try:
                with transaction.atomic() if self.hierarchy.fields else nullcontext():
                    self._link(touched, is_first)
                    self._derive()
            except NewCircles as closed:
                del notes[earlier_notes:]
                self.hierarchy.prevent(closed.circles)
            else:
                return

    def has_work(self) -> bool:
        return bool(self.sql("has_work").fetchone()[0])

    def _link(self, touched: Composable, is_first: bool) -> None:
        with closing(Shelf()) as shelf:
            self._link_with(Linker(self.run, self.scope, self.sql, shelf), touched, is_first)

    def _link_with(self, linker: Linker, touched: Composable, is_first: bool) -> None:
        has_links = self.scope.rows(Link).exists()
        domain = self.scope.domain
        given = {"single_link": sorted(domain.single_link)}
        work, rows = Work(self.run, self.scope, self.sql, touched, has_links, self._needs_a_look()), 0
        self.sql("begin_pass")
        with closing(work.cleaned()) as chunks:
            for cleaned, values, is_plain in chunks:
                rows += cleaned.height
                linker.take(cleaned, values, is_plain)
        self.run.flush()
        self.size += rows
        if is_first:
            repairable = rewritten_fields(domain)
            (self.dropped,) = self.sql("report_dropped", {"repairable": repairable}).fetchone()
            if coded := {code: list(each.codes) for code, each in domain.publishers.items() if each.codes}:
                self.sql("sum_up_unknown_codes", {"coded": json.dumps(coded), "marked": UNKNOWN})
        if rows:
            self._quarantine_erased()
            self._resolve_references()
            self.hierarchy.quarantine_blamed()
            self._recognise_created()
        if has_links:
            self._revise(is_first)
            # Also for a task, which may be the certification after `multiple_links = false` has been removed.
            if domain.single_link or self.run.load.kind == KIND:
                self.sql("rejoin_second_links", given | {"message": SECOND_LINK})
        if rows:
            self.likely_unlinked += linker.link(has_links)
            if self._awaits_created():
                self.attach_created(self.sql("find_matched_creates").fetchall())
        if has_links and domain.single_link and (ids := [id for (id,) in self.sql("find_second_links", given)]):
            self.sql("hold_second_links", {"ids": ids, "message": SECOND_LINK})
        self.sql("end_pass")

    def _resolve_references(self) -> None:
        self.references.resolve()

    def _needs_a_look(self) -> Composable:
        """The condition that a statement of the pass may change a new contribution `sent`, though it is sound."""
        return SQL("true") if self.references.fields or self._awaits_created() else self._erased("sent") or SQL("false")

    def _erased(self, alias: str) -> Composable | None:
        """The condition that a row's key was erased. None if no key was."""
        location, name = self.scope.location, self.scope.name
        if not has_erased_keys(location, name):
            return None
        return was_erased(location, name, Identifier(alias, "key"), Identifier(alias, "publisher"))

    def _quarantine_erased(self) -> None:
        if erased := self._erased("cleaned"):
            self.sql("quarantine_erased", {"accepted": self.accepted}, was_erased=erased)

    def _awaits_created(self) -> bool:
        return bool(self.scope.rows(Request).filter(link=None, told__isnull=False).exists())

    def _recognise_created(self) -> None:
        if not self._awaits_created():
            return
        telling = [name for name, field in self.scope.domain.fields.items() if field.kind not in COMMON_KINDS]
        if pairs := self.sql("recognise_created", {"telling": telling}).fetchall():
            self.link_created(*map(list, zip(*pairs, strict=True)))

    def link_created(self, request_ids: list[int], link_ids: list[int | None], keys: list[str]) -> None:
        given = {"requests": request_ids, "links": link_ids, "keys": keys, "first_batch": self.run.batch.pk}
        linked = self.sql("link_created", given, insert_links=shared_statements.compose("insert_created_links"))
        self.mark_dirty(requests.listed(id for (id,) in linked), regrouped=True)

    def attach_created(self, pairs: list[tuple[int, int]]) -> None:
        """Each pair is a create request and the link that turned out to be its record."""
        if pairs:
            self.sql("attach_created", {"requests": [pair[0] for pair in pairs], "links": [pair[1] for pair in pairs]})

    def mark_dirty(self, goldens: Composable, regrouped: bool = False, shrunk: bool = False) -> None:
        self.sql("mark_dirty", {"regrouped": regrouped, "shrunk": shrunk}, goldens=goldens)

    def mark_due(self, links: Composable) -> None:
        self.sql("mark_due", links=links)

    def _revise(self, is_first: bool) -> None:
        textual = [name for name, field in self.scope.domain.fields.items() if field.kind not in EXACT_KINDS]
        required = [name for name, field in self.scope.domain.fields.items() if field.required]
        decided = {"accepted": self.accepted, "withheld": json.dumps(self.withheld)}
        opened = self.run.load.created_at
        answers = None
        if is_first and self.input and self.scope.rows(Request).filter(told__isnull=False).exists():
            self.sql("take_exact_echoes", {"opened": opened})
            answers = statements.compose("not_echoed", input=self.input.name)
            self.sql("forget_unechoed", {"before": opened - requests.ECHO_WINDOW}, input=answers)
        self.sql("compare_values", decided | {"textual": textual, "required": required})
        self.sql("revise_links")
        self.references.watch_kept()
        if answers:
            self.sql("settle_told", {"opened": opened}, input=answers)

    def _derive(self) -> None:
        """Choose values and fill the channels."""
        self.run.progress(f"choosing values of {self.scope.entity.plural}")
        if self.sql("list_bereft", {"split_off": self.split_off}).rowcount:
            self.sql("inherit_claims")
        if rows := self.sql("take_dirty").rowcount:
            self.size += rows
            self.hierarchy.note_references(self.split_off)
            choose_values(self.scope, self.run.batch.pk)
            self.hierarchy.check()
            self.run.progress("filling channels")
            self.withdrawn.update(requests.derive_requests(self.scope, SQL("TABLE certify_goldens"), self.run.batch.pk))
            if self.releases_candidates:
                self.sql("release_candidates")
            if self.scope.is_referred_to:
                regrouped = SQL("SELECT id FROM certify_goldens WHERE regrouped")
                self.sql("pass_on", referrers=shared_statements.compose("referrers", goldens=regrouped))
        execute("DROP TABLE certify_bereft, certify_goldens")

    def _require_fields(self) -> None:
        required = [name for name, field in self.scope.domain.fields.items() if field.required]
        if incomplete := self.sql("find_incomplete", {"required": required}).fetchone():
            field, key = incomplete
            raise WrongState(
                "missing_value",
                f"Nothing was changed, as the golden record of '{key}' would have no {field}, which every "
                f"{self.scope.name} needs. Have its publisher send one, or link it to a golden record that has one.",
            )

    def _report_quarantine(self) -> None:
        created, updated = self.sql(
            "report_quarantine", input=self.input.name if self.input else statements.compose("no_input")
        ).fetchone()
        if created or updated:
            counts = self.effects.counts[self.scope.name]
            counts.created -= created
            counts.updated -= updated
            counts.quarantined += created + updated
