"""Streams an entity's records as CSV, JSON Lines, a workbook or Parquet. Uploaded again, each changes nothing."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from django.conf import settings

from hub.batches.loads import get_batch
from hub.config.document import get_configuration
from hub.db.frames import copied, read_frames
from hub.errors import Refused, TooLarge, WrongState, unknown
from hub.golden.reading.hierarchy import ids_under
from hub.golden.reading.history import note_export
from hub.mastering.reading import golden_ids
from hub.models import Batch, Location
from hub.records.failing import ids_failing
from hub.records.horizon import require_history_after
from hub.records.snapshot import one_snapshot
from hub.schema.entities import Entity
from hub.schema.values.lists import as_cells
from uploads.headers import sheet_name
from uploads.writers.changes import Changes, WithEnded
from uploads.writers.export_queries import NUMBER, Column, GoldenRecords, Links, Records

if TYPE_CHECKING:
    import polars as pl

FORMATS = ("csv", "jsonl", "xlsx", "parquet")

_BLOCK_BYTES = 2 << 20
_SPREADSHEET_DIGITS = 15


def export(
    location: Location,
    entity_name: str,
    format: str = "csv",
    *,
    as_of: int | None = None,
    links: bool = False,
    ids: Sequence[int] | None = None,
    under: str | None = None,
    changes: Changes | None = None,
    failing: str | None = None,
) -> Generator[bytes]:
    """A wrong call is refused at once. The database connection is busy until the iterator ends or is closed."""
    entity = get_configuration(location).entity(entity_name)
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if links and not entity.input.is_certified:
        raise Refused("not_a_domain", f"Only a domain or a mastered entity has links, and '{entity.name}' is neither.")
    if as_of is not None and (batch := get_batch(location, as_of)).status in Batch.UNFINISHED:
        raise WrongState("not_finished", f"Batch {batch.pk} is {batch.status}. Ask again when it has ended.")
    _refuse_if_expired(location, entity, as_of)
    if under is not None:
        ids = ids_under(location, entity, under, as_of)
    if failing is not None:
        if as_of is not None:
            raise Refused("failing_as_of", "Checks are about the records as they are now. Leave out as_of, or failing.")
        failed = ids_failing(location, entity, failing)
        ids = failed if ids is None else list(set(ids).intersection(failed))
    if ids is not None and links and entity.is_mastered:
        ids = golden_ids(location, entity, ids)
    kind = Links if links else GoldenRecords if entity.is_certified else Records
    write = {"csv": _csv, "jsonl": _json_lines, "xlsx": _workbook, "parquet": _parquet}[format]
    records = kind(location, entity, as_of, changes.ids if changes else ids)
    blocks = write(WithEnded(records, changes.ended) if changes else records)
    blocks = _unless_expired(blocks, location, entity, as_of)
    if entity.input.is_certified and not links:
        blocks = _noted(blocks, location, entity, as_of)
    return _in_one_snapshot(blocks)


def _refuse_if_expired(location: Location, entity: Entity, as_of: int | None) -> None:
    if as_of is not None:
        consequence = f"the {entity.plural} can no longer be shown as of batch {as_of}"
        require_history_after(location, [entity.name], as_of, consequence)


def _unless_expired(
    blocks: Generator[bytes], location: Location, entity: Entity, as_of: int | None
) -> Generator[bytes]:
    """Asks again in the export's snapshot, which may be taken much later."""
    _refuse_if_expired(location, entity, as_of)
    yield from blocks


def _noted(blocks: Generator[bytes], location: Location, entity: Entity, as_of: int | None) -> Generator[bytes]:
    note_export(location, entity, as_of)
    yield from blocks


def _in_one_snapshot(blocks: Generator[bytes]) -> Generator[bytes]:
    """Use one snapshot, or a batch could add an attribute between the queries for columns and for rows."""
    with one_snapshot(), closing(blocks):
        yield from blocks


def _json_lines(records: Records) -> Generator[bytes]:
    # JSON holds no raw control character, so with these as quote and delimiter COPY leaves it as it is.
    yield from copied(records.json_lines(), r"FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02'")


def _csv(records: Records) -> Generator[bytes]:
    import polars as pl

    from uploads.formulas import escaped

    def written(frame: pl.DataFrame) -> bytes:
        out = io.BytesIO()
        frame.write_csv(out, include_header=False)
        return out.getvalue()

    columns = _columns(records)
    headers = escaped(pl.Series([column.header for column in columns]))
    yield written(headers.to_frame().transpose())
    with closing(_frames(records, columns)) as frames:
        for frame in frames:
            safe = [escaped(cells) for cells in frame]
            yield written(
                pl.DataFrame(
                    cells.zip_with(cells.str.contains(NUMBER), text) if column.is_number else text
                    for column, cells, text in zip(columns, frame, safe, strict=True)
                )
            )


def _workbook(records: Records) -> Generator[bytes]:
    import polars as pl

    from uploads.writers.xlsx import Book

    book, columns = Book(), _columns(records)
    styles = {
        position: pl.when(cell.str.contains(NUMBER), cell.str.count_matches("[0-9]") <= _SPREADSHEET_DIGITS)
        .then(book.number)
        .otherwise(book.text)
        for position, cell in enumerate(map(pl.nth, range(len(columns))))
        if columns[position].is_number
    }
    with tempfile.TemporaryFile() as file:
        with closing(_frames(records, columns)) as frames:
            book.add_sheet(sheet_name(records.entity), [column.header for column in columns], frames, styles)
            book.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def _parquet(records: Records) -> Generator[bytes]:
    from uploads.writers.parquet import write_parquet

    columns = _columns(records)
    fields = {column.header: records.entity.field.get(column.header) for column in columns}
    with tempfile.TemporaryFile() as file:
        with closing(_frames(records, columns)) as frames:
            write_parquet(fields, frames, file)
        file.seek(0)
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def _columns(records: Records) -> list[Column]:
    columns = records.columns()
    if len(columns) > settings.ASSAY_MAX_COLUMNS:
        raise TooLarge(
            "too_many_columns",
            f"These records have {len(columns):,} fields and attributes between them, and a table may have "
            f"{settings.ASSAY_MAX_COLUMNS:,} columns. Export them as jsonl.",
        )
    return columns


def _frames(records: Records, columns: Sequence[Column]) -> Generator[pl.DataFrame]:
    import polars as pl

    names = list(map(str, range(len(columns))))
    lists = [as_cells(pl.col(name)) for name, column in zip(names, columns, strict=True) if column.is_list]
    with closing(read_frames(records.table(columns), dict.fromkeys(names, pl.String))) as frames:
        for frame in frames:
            yield frame.with_columns(lists)
