"""Decides where the unlinked contributions of a pass belong, and writes that to `certify_decided`."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
from psycopg.sql import SQL, Identifier, Literal

from hub.db.packed import read_ids, unpacked
from hub.db.statements import Statements
from hub.engine.state import Run
from hub.golden.certification.work import CHUNK_CELLS
from hub.golden.match_input import matching_of, select_matchable
from hub.golden.scope import Scope
from hub.golden.stewardship.quarantine import DOUBTS

statements = Statements(__file__)

_AT_HAND = SQL("is_new AND cause IS NULL AND pinned_to IS NULL AND unsure IS NULL")
"""The rows of `certify_cleaned` that `Linker.note` has kept in memory for the matcher."""


class Linker:
    def __init__(self, run: Run, scope: Scope, sql: Callable[..., Any]) -> None:
        self.run, self.scope, self.sql = run, scope, sql
        self.has_references = any(field.target for field in scope.entity.declared)
        """Without references no value changes after cleaning, so a lone link's values are its golden record's."""
        self._at_hand: list[pl.DataFrame] = []

    def note(self, rows: pl.DataFrame, values: pl.DataFrame) -> None:
        """Prepare a cleaned chunk's new records for the matcher, which then need not read them back."""
        if self.scope.domain.match != "key" and not self.has_references and (is_new := rows["is_new"] == "t").any():
            from hub.golden.matching.match import prepare_unlinked

            own = rows.select("publisher", "key", id="link_id").filter(is_new)
            self._at_hand.append(prepare_unlinked(matching_of(self.scope), own, values.filter(is_new)))

    def decide(self) -> int:
        """Gives how many contributions were left apart from a likely duplicate."""
        run, scope = self.run, self.scope
        if scope.domain.match == "key":
            self.sql("decide_alone", {"founds": not self.has_references})
            return 0
        from hub.golden.matching.match import match

        run.progress(f"matching {scope.entity.plural}")
        matchable = statements.compose(
            "matchable_in_pass",
            stored=select_matchable(scope),
            domain=Literal(scope.name),
            at_hand=_AT_HAND if self._at_hand else SQL("false"),
        )
        changed = SQL("SELECT link_id AS id FROM certify_cleaned")
        matched = match(scope.location, matching_of(scope), matchable, changed, self._take_at_hand())
        for code, message in matched.notes:
            run.note("warning", code, message, entity=scope.name)
        self._store(matched.decisions)
        return matched.likely_unlinked

    def _take_at_hand(self) -> Iterator[pl.DataFrame]:
        """It keeps none, so that their memory is free once the matcher has put them in order."""
        if self._at_hand:
            # Since cleaning, some may have been put in quarantine or given a golden record.
            others = read_ids(SQL("SELECT link_id AS id FROM certify_cleaned WHERE NOT ({})").format(_AT_HAND))
            while self._at_hand:
                yield self._at_hand.pop().filter(~pl.col("id").is_in(pl.Series(others).implode()))

    def _store(self, decisions: pl.DataFrame) -> None:
        clusters = decisions["cluster"]
        (drawn,) = self.sql("draw_golden_ids", {"count": clusters.drop_nulls().n_unique()}).fetchone()
        decided = decisions.drop("cluster").with_columns(
            golden_id=pl.col("golden_id").fill_null(pl.Series(unpacked(drawn or bytes(8))).gather(clusters)),
            message=pl.col("cause").replace_strict(DOUBTS, default=None, return_dtype=pl.String),
            founds=clusters.is_not_null() & clusters.is_unique() & (not self.has_references),
        )
        # The links are inserted in this order, and most of their indexes then grow at the end.
        for part in decided.sort("id").iter_slices(CHUNK_CELLS // decided.width):
            self.run.copier.copy(Identifier("certify_decided"), part)
        self.run.flush()
