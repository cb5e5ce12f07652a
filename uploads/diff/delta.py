"""Writes the delta, in the order of its keys, and the counts."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import IO

import polars as pl
from psycopg.sql import SQL, Identifier

from hub.engine.shelf import Shelf, from_shelf
from hub.schema.fields import fold
from uploads.diff import STATUS_COLUMN
from uploads.diff.comparison import DIFFERENCES, Counts, mask, statements
from uploads.diff.disk_frames import Spool
from uploads.readers import Chunk

CELLS_IN_MEMORY = 500_000
SAMPLED_KEYS_A_RUN = 200
BEFORE = "before"
"""The status of an updated row's old values, which are counted but not written."""


def column_ids(headers: Sequence[str]) -> list[str]:
    """Names by which two files' columns find each other: folded, unless that would make two of them one."""
    folded = Counter(map(fold, headers))
    seen = Counter[str]()
    ids = []
    for header in headers:
        name = fold(header) if folded[fold(header)] == 1 else header.strip()
        seen[name] += 1
        # The digits in front also keep Polars from taking a header for a pattern.
        ids.append(f"{seen[name]} {name}")
    return ids


def by_id(chunk: Chunk, ids: Iterable[str]) -> pl.DataFrame:
    """These columns of a chunk. One that it lacks is null."""
    positions = {name: str(position) for position, name in enumerate(column_ids(chunk.headers))}
    absent = pl.repeat(None, chunk.cells.height, dtype=pl.String, eager=True)
    return pl.DataFrame({name: chunk.cells[positions[name]] if name in positions else absent for name in ids})


class Delta:
    """Takes the rows that differ in any order, and sorts them on disk."""

    def __init__(self, shelf: Shelf, width: int) -> None:
        self._shelf = shelf
        length = CELLS_IN_MEMORY // (width + 2)
        sample = {"length": length, "sampled": min(length, SAMPLED_KEYS_A_RUN)}
        bounds = statements.run("delta_bounds", sample, differences=DIFFERENCES).fetchall()
        self._bounds = pl.Series([key for (key,) in bounds], dtype=pl.String)
        self._runs: dict[int, list[Path]] = defaultdict(list)

    def add(self, keys: pl.Series, status: str | pl.Series, cells: pl.DataFrame) -> None:
        rows = cells.with_columns(key=keys, status=pl.lit(status), run=self._bounds.search_sorted(keys))
        for (run,), some in rows.partition_by("run", as_dict=True, include_key=False).items():
            self._runs[run].append(self._shelf.put(some))

    def add_differing(
        self, spool: Spool, row: str, statuses: tuple[str, str], keys: Callable[[Chunk], pl.Series], ids: Iterable[str]
    ) -> None:
        """Add the rows of one file that DIFFERENCES names in its column `row`.

        They get the first status if the other file lacks them, and else the second.
        """
        query = SQL("SELECT {} FROM {} WHERE status = 'updated'").format(Identifier(row), DIFFERENCES)
        differs = mask(spool.rows, SQL("SELECT {} FROM {}").format(Identifier(row), DIFFERENCES))
        is_updated, done = mask(spool.rows, query).filter(differs), 0
        for chunk in spool.chunks(differs):
            status = pl.Series(statuses).gather(is_updated.slice(done, chunk.cells.height).cast(pl.UInt32))
            self.add(keys(chunk), status, by_id(chunk, ids))
            done += chunk.cells.height

    def write(self, out: IO[bytes], headers: dict[str, str]) -> Counter[str]:
        """`headers` has the columns to write, by id. Gives how many rows changed in each, if old values were added."""
        out.write(_csv_line([*headers.values(), STATUS_COLUMN]))
        empty = pl.DataFrame(schema=dict.fromkeys([*headers, "key", "status"], pl.String))
        changes = Counter[str]()
        for run in sorted(self._runs):
            rows = pl.concat([empty, *map(from_shelf, self._runs[run])], how="diagonal").sort("key")
            before, updated = rows.filter(status=BEFORE), rows.filter(status="updated")
            if before.height:
                changes.update(
                    {id: int((before[id].fill_null("") != updated[id].fill_null("")).sum()) for id in headers}
                )
            written = rows.filter(pl.col("status") != BEFORE).select(*headers, "status")
            out.write(written.select(pl.all().replace("", None)).write_csv(include_header=False).encode())
        return changes


def stat_file(counts: Counts) -> bytes:
    return _csv_line(field.name for field in fields(counts)) + _csv_line(astuple(counts))


def _csv_line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"
