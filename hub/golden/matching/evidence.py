"""Reads a domain's contributions for matching."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import SQL, Composable, Literal

from hub.db.frames import read_frames
from hub.db.packed import as_array, read_ids
from hub.db.statements import Statements, commas, database
from hub.golden.matching.arrays import Array
from hub.golden.matching.interface import Judge
from hub.schema.fields import Kind

STATEMENTS = Statements(__file__)
_OWN = {"id": pl.Int64, "publisher": pl.String, "key": pl.String, "golden_id": pl.Int64}


@dataclass(frozen=True)
class Evidence:
    contributions: Composable
    fields: Sequence[str]
    prepare: Callable[[pl.DataFrame], pl.DataFrame]
    """From a column for each field to what is compared."""
    with_malformed: Collection[str]
    """The fields whose values count though they failed their checks."""
    connection: psycopg.Connection[Any] = field(default_factory=database)
    """That of the thread which made it."""

    def read(self, ids: Array | None = None) -> pl.DataFrame:
        """These contributions or all, by publisher and key: an order that no file's row order changes."""
        as_sent, if_sound = SQL("evidence ->> {0}"), SQL("CASE WHEN unsure ->> {0} IS NULL THEN evidence ->> {0} END")
        statement = STATEMENTS.compose(
            "read_evidence",
            contributions=self.contributions,
            fields=commas((as_sent if name in self.with_malformed else if_sound).format(name) for name in self.fields),
            condition=_among(ids),
        )
        schema = _OWN | {f"value {place}": pl.String for place in range(len(self.fields))}

        def as_prepared(chunk: pl.DataFrame) -> pl.DataFrame:
            values = chunk.drop(*_OWN)
            values.columns = list(self.fields)
            return prepared(chunk.select(*_OWN), values, self.prepare)

        with closing(read_frames(statement, schema)) as chunks:
            return in_order(list(map(as_prepared, chunks)) or [as_prepared(pl.DataFrame(schema=schema))])

    def unlinked(self, ids: Array | None = None) -> Array:
        """Of these contributions, or of all."""
        select = SQL("SELECT id FROM ({}) AS contribution WHERE golden_id IS NULL AND {}")
        return read_ids(select.format(self.contributions, _among(ids)))

    def publishers(self, golden_ids: Array, among: Collection[str]) -> list[tuple[int, str]]:
        if not (among and len(golden_ids)):
            return []
        wanted = {"golden_ids": _array(golden_ids), "publishers": Literal(sorted(among))}
        query = STATEMENTS.compose("read_publishers", contributions=self.contributions, **wanted)
        return self.connection.execute(query.as_string(self.connection)).fetchall()


def evidence_for(judge: Judge, kinds: Mapping[str, Kind], contributions: Composable) -> Evidence:
    # A reference whose target is still to be linked is kept as sent, and says as much that way.
    with_malformed = [name for name, kind in kinds.items() if judge.takes_malformed or kind == "reference"]
    return Evidence(contributions, judge.fields, judge.prepare, with_malformed)


def prepared(own: pl.DataFrame, values: pl.DataFrame, prepare: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Records as a pool holds them, from their `id`, `publisher`, `key` and `golden_id`, and their fields."""
    filled = values.select(filled=pl.sum_horizontal(pl.all().is_not_null()).cast(pl.Int16))
    return own.hstack(filled).hstack(prepare(values))


def in_order(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).sort("publisher", "key", "id")


def _among(ids: Array | None) -> Composable:
    return SQL("true") if ids is None else SQL("id = ANY({})").format(_array(ids))


def _array(ids: Array) -> Composable:
    return SQL("{}::bigint[]").format(as_array(ids))
