"""Records sent as JSON, such as by REST. They are read as a JSON file is, and then wait in the landing tables."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from hub.batches.details import Details
from hub.batches.loads import require_storable
from hub.config.document import Configuration, get_configuration
from hub.config.domains import HUB
from hub.engine.attributes import attributes_as_json
from hub.engine.golden_rows import are_edits
from hub.errors import Forbidden, Refused
from hub.landing.rows import land
from hub.landing.tables import column_name
from hub.models import Load
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, fold
from hub.schema.values.cleaning import clean_text
from hub.schema.values.text import any_holds
from uploads.headers import target_of, tidy_header
from uploads.readers import Chunk
from uploads.readers.json_scanner import Batch
from uploads.readers.json_tables import read_records


def add_records(
    load: Load,
    entity_name: str,
    publisher: str,
    records: Batch,
    only_entities: list[str] | None = None,
    configuration: Configuration | None = None,
) -> int:
    """Add records, as `json_scanner` parses them, to an open load. Gives the number of rows that they make.

    A bad value does not refuse the call: its row is rejected in the batch's report.
    """
    require_storable(publisher)
    configuration = configuration or get_configuration(load.location)
    entity = configuration.entity(entity_name)

    def frames() -> Iterator[tuple[Entity, pl.DataFrame]]:
        for table in read_records(entity.plural, records):
            of_table = configuration.entity("source") if table.nested else entity
            Details(only_entities=only_entities).require_entity(of_table.name)
            for chunk in table.chunks:
                yield of_table, _landing_rows(of_table, chunk, publisher)

    return land(load, frames())


def are_plain(records: Batch) -> bool:
    """Whether each makes one row, which is the same whatever other records are read with it: no value is nested."""

    def is_value(value: Any) -> bool:
        return type(value) is not dict and (type(value) is not list or dict not in map(type, value))

    return isinstance(records, list) and all(
        type(record) is dict
        and all(
            all(map(is_value, value.values())) if name == "attributes" and type(value) is dict else is_value(value)
            for name, value in record.items()
        )
        for record in records
    )


def _landing_rows(entity: Entity, chunk: Chunk, publisher: str) -> pl.DataFrame:
    targets = {str(position): _target(entity, header) for position, header in enumerate(chunk.headers)}
    if entity.is_mastered:
        # A record that was read here can be sent back as it is.
        targets = {position: target for position, target in targets.items() if target != ATTRIBUTE + "links"}
    faults = []
    if chunk.faults.height:
        of_kept = pl.col("column").is_null() | pl.col("column").is_in(list(targets))
        faults.append(chunk.faults.filter(of_kept).with_columns(pl.col("column").replace(targets)))
    columns: dict[str, pl.Series] = {}
    for position, target in targets.items():
        cells = chunk.cells[position]
        if any_holds(cells, r"\x00"):
            found = clean_text(cells).faults.filter(code="nul_character")
            faults.append(found.with_columns(column=pl.lit(target)))
            cells = cells.str.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True)
        if target in columns:
            if (differ := (columns[target] != cells).arg_true()).len():
                message = f"The record gives '{target}' twice, under two spellings. Keep one value."
                named = {"column": pl.lit(target), "code": pl.lit("repeated_name"), "message": pl.lit(message)}
                faults.append(differ.to_frame("row").with_columns(**named))
            cells = cells.fill_null(columns[target])
        columns[target] = cells
    if "key" not in columns:
        columns["key"] = pl.repeat(None, chunk.cells.height, dtype=pl.String, eager=True)
    rows = _with_publisher(pl.DataFrame(columns), publisher)
    if entity.input.is_certified and not publisher and (is_edit := are_edits(rows)) is not None:
        # The landing table takes no row of a domain without a publisher.
        stated = pl.col("publisher") if "publisher" in rows.columns else None
        rows = rows.with_columns(publisher=pl.when(is_edit).then(pl.lit(HUB)).otherwise(stated))
    if attributes := [name for name in rows.columns if name.startswith(ATTRIBUTE)]:
        rows = rows.with_columns(attributes_as_json(rows, attributes)).drop(attributes)
    rows.columns = list(map(column_name, rows.columns))
    return _with_faults(rows, pl.concat(faults, how="diagonal")) if faults else rows


def _target(entity: Entity, name: str) -> str:
    if fold(name) == "publisher":
        return "publisher"
    if not tidy_header(name.removeprefix(ATTRIBUTE)):
        raise Refused("empty_name", "A record has a value under an empty name. Name it, or leave it out.")
    return target_of(entity, name) or ATTRIBUTE + tidy_header(name)


def _with_publisher(rows: pl.DataFrame, publisher: str) -> pl.DataFrame:
    if not publisher:
        return rows
    if "publisher" in rows.columns:
        named = clean_text(rows["publisher"]).values
        if len(others := named.filter(~named.is_in(["", publisher]))):
            raise Forbidden(
                "wrong_publisher",
                f"This call publishes as '{publisher}', but a record names '{others[0][:100]}'."
                " Send each publisher's records in a call of their own.",
            )
    return rows.with_columns(publisher=pl.lit(publisher))


def _with_faults(rows: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
    if faults.is_empty():
        return rows
    message = pl.col("message").str.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True)
    each = pl.struct("column", "code", message).struct.json_encode()
    marks = faults.group_by("row").agg(load_marks=each.str.join(","))
    spread = pl.repeat(None, rows.height, dtype=pl.String, eager=True).scatter(marks["row"], marks["load_marks"])
    return rows.with_columns(load_marks="[" + spread + "]")
