"""Moves links out of a golden record. A split that reverses a merge gives back the earlier id and its overrides."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from psycopg.sql import SQL

from hub.db.statements import execute
from hub.golden.reading import history
from hub.golden.reading.history import Timeline, timelines, version_after
from hub.models import GoldenRecord, Link

Overrides = dict[str, str | None]


@dataclass(frozen=True)
class Reversal:
    """How a split takes a golden record apart as it was before a merge."""

    returning: list[int]
    """The ids that were merged away. The first lives again, and the others resolve to it."""
    links: list[int]
    overrides: Overrides
    overrides_left: Overrides
    """The overrides that stay on the golden record that was split."""


class MergedRecords:
    """A golden record and those that were merged into it, as their history tells."""

    def __init__(self, golden: GoldenRecord) -> None:
        self.golden = golden
        merged = list(GoldenRecord.unscoped.filter(merged_into=golden.pk).values_list("pk", flat=True))
        self.versions = timelines(golden.location, "golden", [golden.pk, *merged])
        self.merged_in = {id: batch for id in merged if (batch := _merged_in(self.versions[id]))}
        """For each merged record, the batch of its merge."""

    def reversal(self, leaving: set[int], either_side: bool = True) -> Reversal | None:
        """How this split reverses a merge, if it does.

        With `either_side`, the steward may have picked either side to leave.
        """
        live = self.golden.links.filter(state=Link.State.LIVE).values_list("pk", flat=True) if self.merged_in else []
        homes = {id: self._home(past) for id, past in timelines(self.golden.location, "link", live).items()}
        for side in (leaving, homes.keys() - leaving) if either_side else (leaving,):
            others = {home for id, (home, _) in homes.items() if id not in side}
            returning = self._latest_first({homes[id][0] for id in side & homes.keys()} - others - {self.golden.pk})
            # Links that joined after the merge may go either way.
            if returning and all(
                home in returning or (home == self.golden.pk and since >= self.merged_in[returning[0]])
                for home, since in map(homes.__getitem__, side)
            ):
                return Reversal(returning, sorted(side), *self._divided_overrides(returning))
        return None

    def _latest_first(self, ids: Iterable[int]) -> list[int]:
        return sorted(ids, key=lambda id: (-self.merged_in[id], id))

    def _home(self, versions: Timeline) -> tuple[int, int]:
        """The golden record that a link would have without any merge, and the batch that linked it there."""
        home, since = versions[0][1]["golden_id"], versions[0][1]["first_batch"]
        for (batch, _), (_, row) in pairwise(versions):
            earlier_home = home in self.versions and batch and version_after(self.versions[home], batch)
            if row["golden_id"] != home and not (earlier_home and earlier_home["merged_into"] == row["golden_id"]):
                home, since = row["golden_id"], batch
        return home if home in self.merged_in else self.golden.pk, since

    def _divided_overrides(self, returning: list[int]) -> tuple[Overrides, Overrides]:
        staying = self._latest_first(self.merged_in.keys() - set(returning))
        left = self._set_on([self.golden.pk, *staying])
        # An override that was lifted after the merge stays lifted.
        present = self.golden.overrides or {}
        return self._set_on(returning), {name: text for name, text in left.items() if name in present}

    def _set_on(self, ids: list[int]) -> Overrides:
        """The overrides that stewards set on these records, and that no merge brought. The first record's win."""
        return {name: text for id in reversed(ids) for name, text in self._own_overrides(id).items()}

    def _own_overrides(self, id: int) -> Overrides:
        own: Overrides = {}
        for (batch, earlier), (_, later) in pairwise(self.versions[id]):
            old, new = earlier["overrides"] or {}, later["overrides"] or {}
            if batch and old != new and not self._merged_or_split(batch):
                own = {name: text for name, text in own.items() if name in new} | dict(new.items() - old.items())
        return own

    def _merged_or_split(self, batch: int) -> bool:
        query = SQL("SELECT FROM ({}) AS changed WHERE (before).merged_into IS DISTINCT FROM (after).merged_into")
        return bool(execute(query.format(history.versions(self.golden.location, "golden", batch))).rowcount)


def _merged_in(versions: Timeline) -> int | None:
    return next((until for until, row in reversed(versions) if row["merged_into"] is None), None)
