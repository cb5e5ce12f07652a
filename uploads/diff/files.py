"""`assay diff`: any two tables, with no entity. Values are compared exactly as they were read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl
from django.db import transaction
from psycopg.sql import SQL

from hub.db.statements import execute
from hub.engine.shelf import Shelf
from hub.errors import Refused
from hub.schema.fields import fold
from uploads.diff.comparison import DIFFERENCES, Counts, Side, compare, count_differences, mask, statements
from uploads.diff.delta import BEFORE, Delta, by_id, column_ids
from uploads.diff.disk_frames import Spool
from uploads.diff.fingerprints import joined_key, passing_fingerprints
from uploads.headers import numbered_headers
from uploads.loading.column_plan import listed
from uploads.readers import Chunk, ReadOptions, Table, read_tables

MAX_MESSAGES = 1000
"""The most faulty rows that are reported for each file. Further ones are only counted."""


@dataclass(frozen=True)
class Message:
    level: str
    file: str
    line: int | None
    code: str
    message: str


@dataclass(frozen=True)
class Diff:
    counts: Counts
    changed_columns: dict[str, int]
    added_columns: list[str]
    dropped_columns: list[str]
    repeats: int
    left_out: int
    messages: list[Message]


@dataclass(frozen=True)
class Options:
    key: Sequence[str]
    ignore: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    usual_encoding: str | None = None
    header_row: int | None = None


def diff_files(old_path: Path | None, new_path: Path, options: Options, out: IO[bytes]) -> Diff:
    """Write the delta. Without an old file, every row is new."""
    with transaction.atomic(), closing(Shelf()) as shelf:
        execute("SET LOCAL jit = off; SET LOCAL work_mem = '192MB'")
        old = _File(old_path, options, Side("old", shelf), shelf)
        new = _File(new_path, options, Side("new", shelf), shelf)
        headers = new.headers | {name: header for name, header in old.headers.items() if name not in new.headers}
        ignored = {name for wanted in options.ignore for name in _ignored(headers, wanted)}
        compared = [name for name in new.headers if name in old.headers and name not in ignored]
        with ThreadPoolExecutor(max_workers=2) as threads:
            columns = (compared or [name for name in file.headers if name not in ignored] for file in (old, new))
            list(threads.map(_File.stage, (old, new), columns))
        compare(old.side, new.side)
        statements.run("leave_out", differences=DIFFERENCES, old=old.side.repeats, new=new.side.repeats)
        delta = Delta(shelf, 2 * len(headers))
        new.add_to(delta, "new_row", ("new", "updated"))
        old.add_to(delta, "old_row", ("removed", BEFORE))
        changes = delta.write(out, headers)
        shown = dict(zip(headers, numbered_headers([*headers.values()]), strict=True))
        repeats = old.report_repeats() + new.report_repeats()
        has_both = bool(old.headers and new.headers)
        return Diff(
            count_differences(old.side.rows, new.side.rows),
            {shown[name]: changes[name] for name in compared if changes[name]},
            [shown[name] for name in new.headers if has_both and name not in old.headers],
            [shown[name] for name in old.headers if has_both and name not in new.headers],
            repeats,
            old.left_out + new.left_out,
            [*old.messages, *new.messages],
        )


def _matching(headers: dict[str, str], wanted: str) -> list[str]:
    exact = [name for name, header in headers.items() if header == wanted]
    return exact or [name for name, header in headers.items() if fold(header) == fold(wanted)]


def _ignored(headers: dict[str, str], wanted: str) -> list[str]:
    if found := _matching(headers, wanted):
        return found
    raise Refused(
        "missing_column", f"Neither file has a column '{wanted}' to ignore. They have {listed([*headers.values()])}."
    )


@dataclass
class _File:
    path: Path | None
    options: Options
    side: Side
    shelf: Shelf
    headers: dict[str, str] = field(default_factory=dict)
    """Each header under its `column_ids` name. Empty columns without a header are left out."""
    left_out: int = 0
    messages: list[Message] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._spool = Spool(self.shelf)
        self._chunks: Iterator[Chunk] = iter(())
        if self.path:
            with self._naming_file():
                self._open(self.path)

    def stage(self, compared: list[str]) -> None:
        with self._naming_file():
            for chunk in self._chunks:
                keys = self._keys(chunk)
                cells = by_id(chunk, [*self._key, *compared]).fill_null("")
                self.side.add(keys, passing_fingerprints(cells))
                self._report_unusable(chunk, keys, cells.columns)
        self.messages.sort(key=lambda message: message.line or 0)

    def add_to(self, delta: Delta, row: str, statuses: tuple[str, str]) -> None:
        delta.add_differing(self._spool, row, statuses, self._keys, self.headers)

    def report_repeats(self) -> int:
        """Tell of the rows whose key repeats with other values, and count the identical repeats."""
        query = SQL('SELECT "row" FROM {} WHERE differs').format(self.side.repeats)
        for chunk in self._spool.chunks(mask(self.side.rows, query)):
            shown = by_id(chunk, self._key).select(pl.concat_str(pl.all().fill_null(""), separator=", ")).to_series()
            text = "The key '" + shown.str.head(200) + "' also stands in another row, with other values. Keep one."
            self._leave_out(chunk.cells.select("line", code=pl.lit("repeated_key"), message=text))
        identical = SQL("SELECT count(*) FROM {} WHERE NOT differs AND NOT is_last").format(self.side.repeats)
        return int(execute(identical).fetchone()[0])

    def _open(self, path: Path) -> None:
        known = frozenset(map(fold, [*self.options.key, *self.options.ignore]))
        header_rows: dict[str | None, int] = {} if self.options.header_row is None else {None: self.options.header_row}
        reading = ReadOptions(self.options.encoding, self.options.usual_encoding, header_rows, known)
        tables = read_tables(path, path.name, reading)
        table = self._choose(tables)
        self._chunks = self._spooled(table, tables)
        headers, filled = table.headers, set[int]()
        # JSON may bring new names late, and only its last row shows that an unnamed column is empty.
        if table.header_line is None or not all(map(str.strip, headers)):
            for chunk in self._chunks:
                headers = chunk.headers
                unnamed = [position for position, header in enumerate(headers) if not header.strip()]
                filled.update(at for at in unnamed if chunk.cells[str(at)].str.contains(r"\S").any())
            self._chunks = self._spool.chunks()
        named = enumerate(zip(column_ids(headers), headers, strict=True))
        self.headers = {name: header for at, (name, header) in named if header.strip() or at in filled}
        for name, count in Counter(filter(None, map(str.strip, headers))).items():
            if count > 1:
                message = f"{count} columns are called '{name}'. They are compared in their order."
                self.messages.append(Message("warning", str(path), table.header_line, "duplicate_header", message))
        self._key = [self._key_column(wanted) for wanted in self.options.key if self.headers]

    def _choose(self, tables: Iterator[Table]) -> Table:
        passed = []
        for table in tables:
            if table.sheet is None or self._fits(table):
                return table
            passed.append(table)
        if unread := next((table.refusal for table in passed if table.refusal and self._is_open_to(table)), None):
            raise unread
        if empty := next(
            (table for table in passed if not table.headers and not table.notes and len(passed) == 1), None
        ):
            return empty
        found = "; ".join(
            f"'{table.sheet}'{' (hidden)' if table.hidden else ''} with {listed(table.headers)}"
            for table in passed[:10]
            if table.headers
        )
        sheet = f" '{self.options.sheet}'" if self.options.sheet else ""
        raise Refused(
            "missing_column", f"No sheet{sheet} has the key {listed(self.options.key)}. Found: {found or 'none'}."
        )

    def _fits(self, table: Table) -> bool:
        return self._is_open_to(table) and set(map(fold, self.options.key)) <= set(map(fold, table.headers))

    def _is_open_to(self, table: Table) -> bool:
        """A hidden sheet is compared only if --sheet names it."""
        return table.is_called(self.options.sheet) if self.options.sheet else not table.hidden

    def _spooled(self, table: Table, others: Iterator[Table]) -> Iterator[Chunk]:
        yield from self._spool.keeping(table.chunks)
        self.messages += [
            Message(note.level, str(self.path), note.line, note.code, note.message) for note in table.notes
        ]
        if other := next(filter(self._fits, others), None):
            names = f"'{table.sheet or 'the list'}' and '{other.sheet}'"
            if table.sheet is not None and not other.nested:
                raise Refused("several_sheets", f"Both {names} have the key. Choose one with --sheet.")
            self.messages.append(
                Message("warning", str(self.path), None, "nested", "Nested sources were not compared.")
            )

    def _key_column(self, wanted: str) -> str:
        found = _matching(self.headers, wanted)
        if len(found) > 1:
            raise Refused("duplicate_header", f"Several columns are called '{wanted}'. Rename all but the key.")
        if not found:
            raise Refused(
                "missing_column", f"There is no key column '{wanted}' among {listed([*self.headers.values()])}."
            )
        return found[0]

    def _keys(self, chunk: Chunk) -> pl.Series:
        return joined_key(by_id(chunk, self._key))

    def _report_unusable(self, chunk: Chunk, keys: pl.Series, compared: list[str]) -> None:
        if chunk.faults.is_empty() and not keys.has_nulls():
            return
        positions = [str(at) for at, name in enumerate(column_ids(chunk.headers)) if name in compared]
        faults = chunk.faults.filter(pl.col("column").is_in(positions).fill_null(True)).drop("column")
        keyless = keys.is_null().arg_true().to_frame("row")
        keyless = keyless.with_columns(code=pl.lit("missing_key"), message=pl.lit("The row has no key."))
        unusable = pl.concat([faults, keyless]).unique("row", keep="first", maintain_order=True)
        self._leave_out(unusable.select(chunk.cells["line"].gather(unusable["row"]), "code", "message"))
        self.side.exclude(keys.gather(unusable["row"]).drop_nulls())

    def _leave_out(self, rows: pl.DataFrame) -> None:
        shown = rows.head(max(0, MAX_MESSAGES - self.left_out))
        self.messages += [Message("error", str(self.path), *row) for row in shown.iter_rows()]
        self.left_out += rows.height

    @contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise Refused(refusal.code, f"{self.path}: {refusal.message}") from None
