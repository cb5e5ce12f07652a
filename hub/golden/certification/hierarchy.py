"""Keeps a domain's references to itself free of new circles, such as two companies that are each other's parent.

Whether a reference closes a circle is known only once values have been chosen. So a pass that closes one is rolled
back, and runs again with the contribution that is to blame in quarantine.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from psycopg.sql import Composable

from hub.engine.state import Run
from hub.errors import WrongState
from hub.golden.channels.requests import listed
from hub.golden.scope import Scope
from hub.models import Link
from hub.records.circles import CIRCLE, SHOWN_STEPS, circles, path_in_words


@dataclass(frozen=True)
class Circle:
    field: str
    path: str
    """The circle in words, starting at the record that closed it."""
    blamed: list[tuple[int, int | None]]
    """The links whose value closed it, each with its contribution. There are none if an override did."""


@dataclass
class NewCircles(Exception):
    circles: list[Circle]


class Hierarchy:
    def __init__(self, run: Run, scope: Scope, sql: Callable[..., Any]) -> None:
        self.run, self.scope, self.sql = run, scope, sql
        self.fields = scope.own_references
        self.allowed: set[int] = set()
        """The links whose circles a steward accepts."""
        self.decided: set[int] = set()
        """The links that a steward takes out of quarantine."""
        self.is_stewards_change = False
        """Whether a steward made the change, as with a merge or an override. A new circle then fails the batch."""
        self._has_changed = False
        self._waiting: dict[int, str] = {}
        """The contributions that go to quarantine, with their messages."""
        self._emptied: set[tuple[int, str]] = set()

    def note_references(self, split_off: list[int]) -> None:
        """Call this before values are chosen, and `check` after."""
        if self.fields:
            self.sql("note_parents", {"parents": self.fields, "split_off": split_off})

    def check(self) -> None:
        references = {field: self.sql("read_ancestors", {"field": field}).fetchall() for field in self.fields}
        if found := [circle for field in self.fields for circle in self._circles_of(field, references[field])]:
            raise NewCircles(found)
        self._has_changed |= any(references.values())

    def _circles_of(self, field: str, references: list[tuple[int, int | None, bool]]) -> list[Circle]:
        changed = {id for id, _, has_changed in references if has_changed}
        found = []
        for ids in circles((id, parent) for id, parent, _ in references if parent):
            if not (closing := changed.intersection(ids)):
                continue
            claims = self.sql("claims_to_parent", {"field": field, "ids": list(closing)}).fetchall()
            if any(link_id in self.allowed for _, link_id, _ in claims):
                continue
            claims = [claim for claim in claims if (claim[1], field) not in self._emptied]
            last = claims[-1][0] if claims else max(closing)
            path = self._in_words(ids[ids.index(last) :] + ids[: ids.index(last)])
            if claims or self.is_stewards_change or self.run.batch.undoes_id:
                found.append(Circle(field, path, [claim[1:] for claim in claims if claim[0] == last]))
            else:
                message = f"An override of {field} now closes a circle: {path}. Lift or change that override."
                self.run.note("warning", CIRCLE, message, entity=self.scope.name)
        return found

    def _in_words(self, ids: list[int]) -> str:
        links = self.scope.rows(Link).filter(golden__in=ids[:SHOWN_STEPS], state=Link.State.LIVE).order_by("-pk")
        return path_in_words(ids, dict(links.values_list("golden", "key")))

    def prevent(self, found: list[Circle]) -> None:
        """After the rollback: refuse the batch, or see to it that the next attempt does not close these circles."""
        for circle in found:
            if self._refuses(circle):
                raise WrongState(
                    CIRCLE,
                    f"Nothing was changed, as the {circle.field} would close a circle: {circle.path}. "
                    f"First give one of these records another {circle.field}, or none.",
                )
            message = f"Its {circle.field} would close a circle: {circle.path}. Correct one of them, or accept it."
            for link_id, contribution_id in circle.blamed:
                if contribution_id is None or contribution_id in self._waiting:
                    # Its earlier value closes the circle too. Until now another publisher's or an override hid it.
                    self._emptied.add((link_id, circle.field))
                    self.sql("empty_parent", {"link": link_id, "field": circle.field})
                else:
                    self._waiting[contribution_id] = message
        self.sql("mark_due", links=listed(id for circle in found for id, _ in circle.blamed))

    def _refuses(self, circle: Circle) -> bool:
        ids = {id for id, _ in circle.blamed}
        if not ids or ids & self.decided:
            return True
        # A contribution that the steward's change only released from quarantine can go back there.
        return self.is_stewards_change and self.scope.rows(Link).filter(pk__in=ids, cause=None).exists()

    def keep_waiting(self) -> None:
        """In an undo, keep what waits because of a circle in quarantine until all else is back.

        If it were tried together with the rest, its value would no longer be the newest, and another contribution might
        be blamed.
        """
        if self.fields:
            waiting = self.scope.rows(Link).filter(state=Link.State.LIVE, cause=CIRCLE)
            self._waiting = dict(waiting.values_list("contribution", "message"))
            self._has_changed |= bool(self._waiting)

    def quarantine_blamed(self) -> None:
        if self._waiting:
            self.sql("quarantine_circles", {"ids": list(self._waiting), "messages": list(self._waiting.values())})

    def worth_retrying(self) -> Composable | None:
        """A SELECT of the links that wait because of a circle, if a reference has changed that may have opened it."""
        if not self._has_changed:
            return None
        self._has_changed = False
        self._waiting.clear()
        self._emptied.clear()
        waiting = self.scope.rows(Link).filter(state=Link.State.LIVE, cause=CIRCLE)
        return listed(waiting.values_list("pk", flat=True))
