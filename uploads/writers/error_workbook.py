"""The rows that a batch still has to load, in the columns of their file, to be fixed and uploaded again."""

from collections.abc import Iterator
from typing import IO

import polars as pl
from django.contrib.postgres.aggregates import ArrayAgg, StringAgg
from django.db.models import QuerySet

from hub.config.document import get_configuration
from hub.errors import WrongState
from hub.models import Batch, Message
from hub.records.horizon import require_kept
from uploads.config.document import EntityMapping, with_mappings
from uploads.headers import batch_corrected, message_header
from uploads.loading.corrections import LEFT_ALONE, Part, parts_by_sheet
from uploads.loading.sheets import Instructions, Sheets
from uploads.models import StoredFile
from uploads.readers import Chunk, Table
from uploads.writers.xlsx import MAX_ROWS, Book, cut_to_fit, too_long

UNREADABLE = "#N/A"
"""Stands for what a workbook cannot show as it was. Left as it is, it is rejected again."""

_MESSAGE_WIDTH = 100
_LISTED = ("entity", "key", "line", "column", "value", "message")


def write_errors(batch: Batch, out: IO[bytes]) -> None:
    """Write the rejected rows, and the good ones too if none was applied. Without the file, list the errors."""
    if batch.status in Batch.UNFINISHED:
        raise WrongState("not_finished", f"Batch {batch.pk} is {batch.status}. Ask again when it has ended.")
    require_kept(batch, Batch.Part.MESSAGES)
    errors = Message.objects.of(batch.location).filter(batch=batch, level=Message.Level.ERROR)
    sheets = parts_by_sheet(batch)
    parts = [part for of_sheet in sheets.values() for part in of_sheet]
    stored = StoredFile.kept_for(batch.load_id)
    book = Book(title=message_header(batch.pk))
    all_rows = not batch.load.batches.filter(status__in=Batch.APPLIED).exists()
    faulty = [of_sheet for of_sheet in sheets.values() if _errors_of(errors, of_sheet).exists()]
    if not (stored and faulty) or (all_rows and not _can_hold_whole_file(batch, errors, parts)):
        rows = list(errors.order_by("position").values_list(*_LISTED))
        book.add_sheet("Errors", _LISTED, [pl.DataFrame(rows, dict.fromkeys(_LISTED, pl.String), orient="row")])
        book.save(out)
        return
    configuration = with_mappings(get_configuration(batch.location, batch.configuration_version))
    mapping = {part["entity"]: EntityMapping.model_validate(part["details"]["mapping"]) for part in parts}
    with stored.on_disk() as path:
        instructions = Instructions(mapping=mapping, encoding=batch.load.details.get("encoding"))
        tables = Sheets(batch.location, configuration, path, stored.name, instructions).tables()
        for of_sheet in sheets.values() if all_rows else faulty:
            _add_sheet(book, batch, _errors_of(errors, of_sheet), of_sheet, tables, all_rows)
        book.save(out)


def _can_hold_whole_file(batch: Batch, errors: QuerySet[Message], parts: list[Part]) -> bool:
    # A fault of the file as a whole ends the reading, so later sheets would be missing.
    broke_off = batch.status == Batch.Status.FAILED and errors.filter(line=None).exists()
    return not broke_off and all(part["rows"] < MAX_ROWS for part in parts)


def _errors_of(errors: QuerySet[Message], parts: list[Part]) -> QuerySet[Message]:
    return errors.filter(sheet=parts[0]["sheet"], entity__in=[part["entity"] for part in parts], line__isnull=False)


def _add_sheet(
    book: Book, batch: Batch, errors: QuerySet[Message], parts: list[Part], tables: Iterator[Table], all_rows: bool
) -> None:
    headers: list[str] = parts[0]["details"]["headers"]
    shown = [position for position, header in enumerate(headers) if header and not batch_corrected([header])]
    labels = {label for part in parts for label in part["columns"].values()}
    # A message names a field that was joined from several columns as "A + B".
    labels_of = [[label for label in labels if f" + {headers[at]} + " in f" + {label} + "] for at in shown]
    styles = {number: _style(book, number, shown[number], of_column) for number, of_column in enumerate(labels_of)}
    read = [position for position, of_column in zip(shown, labels_of, strict=True) if of_column]
    book.add_sheet(
        parts[0]["details"]["error_sheet"],
        [*(headers[position] for position in shown), message_header(batch.pk)],
        _rows(tables, parts[0], errors, shown, read, all_rows),
        styles,
        widths={len(shown): _MESSAGE_WIDTH},
        with_filter=all_rows,
    )


def _style(book: Book, number: int, position: int, labels: list[str]) -> pl.Expr:
    cell = pl.nth(number)
    is_faulty = pl.col("columns").list.eval(pl.element().is_in(pl.lit(labels, pl.List(pl.String)))).list.any()
    is_faulty |= (cell == UNREADABLE) & bool(labels)
    # As text, this number would be read as a thousand times as much in a file with decimal commas.
    is_number = pl.col(f"typed {position}") & cell.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$")
    return (
        pl.when(is_number)
        .then(pl.when(is_faulty).then(book.faulty_number).otherwise(book.number))
        .otherwise(pl.when(is_faulty).then(book.faulty_text).otherwise(book.text))
    )


def _rows(
    tables: Iterator[Table], part: Part, errors: QuerySet[Message], shown: list[int], read: list[int], all_rows: bool
) -> Iterator[pl.DataFrame]:
    by_line = errors.values_list("line").annotate(
        said=StringAgg("message", " ", order_by="position"), columns=ArrayAgg("column", distinct=True)
    )
    schema = pl.Schema({"line": pl.Int64(), "message": pl.String(), "columns": pl.List(pl.String)})
    messages = pl.DataFrame(list(by_line), schema, orient="row")
    for table in tables:
        if table.shown_sheet == part["sheet"]:
            for chunk in table.chunks:
                cells = _faithful(chunk, shown, read)
                rows = cells.join(messages, on="line", how="left" if all_rows else "inner", maintain_order="left")
                message = cut_to_fit(pl.concat_str("message", "remark", ignore_nulls=True))
                yield rows.select(*map(str, shown), message, "columns", "^typed .*$")
            return


def _faithful(chunk: Chunk, shown: list[int], read: list[int]) -> pl.DataFrame:
    """The cells to write. Unreadable ones become #N/A, or a bad row would load when it is sent back unfixed."""
    missing = (pl.lit(None, pl.String).alias(str(at)) for at in shown if str(at) not in chunk.cells.columns)
    cells = chunk.cells.with_columns(missing).with_row_index("row")

    def faulty(column: str | None) -> pl.Expr:
        return pl.col("row").is_in(chunk.faults.filter(pl.col("column").eq_missing(column))["row"].implode())

    broken, last = faulty(None), str(max(read, default=shown[-1]))
    columns = []
    for name in map(str, shown):
        cell = pl.col(name)
        unreadable = (faulty(name) & ~cell.str.starts_with("#")) | too_long(cell)
        if name == last:
            unreadable |= broken
        columns.append(pl.when(unreadable).then(pl.lit(UNREADABLE)).otherwise(cell.fill_null(LEFT_ALONE)).alias(name))
    remark = pl.format(f" Check each cell, and replace the {UNREADABLE}, which was read as '{{}}'.", pl.col(last))
    typed = [pl.lit(chunk.typed.get(name, False)).alias(f"typed {name}") for name in map(str, shown)]
    return cells.select("line", *columns, *typed, remark=pl.when(broken).then(remark))
