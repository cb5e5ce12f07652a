"""Decides where the unlinked contributions of a pass belong, and writes their links."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
from psycopg.sql import SQL, Identifier, Literal

from hub.db.packed import unpacked
from hub.db.statements import Statements
from hub.engine.shelf import Shelf
from hub.engine.state import Run
from hub.golden.certification.new_links import NewLinks
from hub.golden.certification.work import CHUNK_CELLS
from hub.golden.match_input import matching_of, select_matchable
from hub.golden.scope import Scope
from hub.golden.stewardship.quarantine import DOUBTS

statements = Statements(__file__)

_PLACED_AT_ONCE = 1_000_000
_FEW = 10_000
"""Up to this many new golden records get their ids in the order of their keys, and more in the order of writing."""


class Linker:
    def __init__(self, run: Run, scope: Scope, sql: Callable[..., Any], shelf: Shelf) -> None:
        self.run, self.scope, self.sql = run, scope, sql
        self.has_references = any(field.target for field in scope.entity.declared)
        """Without references no value changes after cleaning, so a lone link's values are its golden record's."""
        self.is_followed = bool(scope.domain.channels) or scope.is_referred_to or scope.entity.is_mastered
        """If not, a golden record whose values are written at once has nothing else to derive."""
        self._new = NewLinks(run, scope, shelf)
        self._at_hand: list[pl.DataFrame] = []
        """The new links as the matcher compares them, so that it need not read them back."""

    def take(self, rows: pl.DataFrame, values: pl.DataFrame, is_plain: pl.Series) -> None:
        """Takes a chunk of `Work.cleaned`. All but the plain rows go to `certify_cleaned`."""
        if self.scope.domain.match == "key" and rows.height < _FEW:
            is_plain &= is_plain.all()  # On one road, their golden records get ids in the order of their keys.
        self.run.copier.copy(Identifier("certify_cleaned"), rows.filter(~is_plain))
        plain, values = rows.filter(is_plain), values.filter(is_plain)
        self._new.add(plain, values)
        if plain.height and self.scope.domain.match != "key":
            from hub.golden.matching.match import prepare_unlinked

            own = plain.select("publisher", "key", id="link_id")
            self._at_hand.append(prepare_unlinked(matching_of(self.scope), own, values))

    def link(self, has_links: bool) -> int:
        """Gives how many contributions were left apart from a likely duplicate."""
        likely_unlinked = 0
        if self.scope.domain.match == "key":
            self.sql("decide_alone", {"founds": not self.has_references})
            ids = self._new.ids_by_key()
            for start in range(0, len(ids), _PLACED_AT_ONCE):
                self._place_alone(ids.slice(start, _PLACED_AT_ONCE))
        else:
            likely_unlinked = self._match()
        self.run.flush()
        self.sql("store_links", {"has_links": has_links, "is_followed": self.is_followed})
        return likely_unlinked

    def _match(self) -> int:
        from hub.golden.matching.match import match

        run, scope = self.run, self.scope
        run.progress(f"matching {scope.entity.plural}")
        matchable = statements.compose("matchable_in_pass", stored=select_matchable(scope), domain=Literal(scope.name))
        changed = SQL("SELECT link_id AS id FROM certify_cleaned")
        matched = match(scope.location, matching_of(scope), matchable, changed, self._take_at_hand(), self._place_alone)
        for code, message in matched.notes:
            run.note("warning", code, message, entity=scope.name)
        self._place(matched.decisions)
        return matched.likely_unlinked

    def _place_alone(self, ids: pl.Series) -> None:
        """Each of these links starts a golden record."""
        if ids.is_empty():
            return
        texts = dict.fromkeys(("cause", "reason", "candidates"), pl.lit(None, pl.String))
        links = ids.to_frame("id")
        self._place(links.with_columns(golden_id=pl.lit(None, pl.Int64), cluster=pl.int_range(pl.len()), **texts))

    def _place(self, decisions: pl.DataFrame) -> None:
        """Write the plain new links, and leave the other decisions in `certify_decided`."""
        if decisions.is_empty():
            return
        self.run.progress(f"linking {self.scope.entity.plural}")
        decided = self._with_golden_ids(decisions)
        is_written = decided["id"].is_in(self._new.store(decided).implode())
        self._copy("certify_decided", decided.filter(~is_written))
        goldens = decided.lazy().filter(is_written).group_by("golden_id").agg(is_chosen=pl.col("founds").any())
        dirty = goldens.filter(~pl.col("is_chosen") | self.is_followed).sort("golden_id")
        self._copy("certify_dirty", dirty.with_columns(domain=pl.lit(self.scope.name), regrouped=True).collect())

    def _take_at_hand(self) -> Iterator[pl.DataFrame]:
        """It keeps none, so that their memory is free once the matcher has put them in order."""
        while self._at_hand:
            yield self._at_hand.pop()

    def _with_golden_ids(self, decisions: pl.DataFrame) -> pl.DataFrame:
        """In the columns of `certify_decided`, and in the order of `id`."""
        decisions = decisions.sort("id")
        clusters = decisions["cluster"]
        is_shared = clusters.is_not_null() & clusters.is_duplicated()
        founds = clusters.is_not_null() & ~is_shared & (not self.has_references)
        founds |= decisions["id"].is_in(
            self._new.fullest(decisions.select("id", "cluster").filter(is_shared)).implode()
        )
        count = clusters.drop_nulls().n_unique()
        self.run.flush()
        (drawn,) = self.sql("draw_golden_ids", {"count": count}).fetchone()
        ids = pl.Series(unpacked(drawn or bytes(8)))
        if count > _FEW:
            # An index that grows at its end costs half as much.
            in_order = pl.concat([clusters.filter(founds), clusters.filter(~founds)]).drop_nulls()
            ids = ids.clone().scatter(in_order.unique(maintain_order=True), ids)
        return decisions.drop("cluster").with_columns(
            golden_id=pl.col("golden_id").fill_null(ids.gather(clusters)),
            message=pl.col("cause").replace_strict(DOUBTS, default=None, return_dtype=pl.String),
            founds=founds,
        )

    def _copy(self, table: str, rows: pl.DataFrame) -> None:
        for part in rows.iter_slices(CHUNK_CELLS // rows.width):
            self.run.copier.copy(Identifier(table), part)
