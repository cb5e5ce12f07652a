"""Holds a plan against the location's checks, on each record as it would be stored."""

import polars as pl
from psycopg.sql import SQL, Composable

from hub.engine.check import drop_rejected, find_stored
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.records.checked import StoredRecords, fields_read, texts
from hub.records.read import among
from hub.schema.checks import FAILED, FLAGGED, Check
from hub.schema.values import checks

ROW = {"row": pl.Int64, "line": pl.Int64, "sent_key": pl.String, "id": pl.Int64}
FAILED_BEFORE = " It failed this check before, and this row does not touch the fields in it."


def check_plan(run: Run, table: InputTable, plan: Composable) -> None:
    """Reject the rows that fail a check, and flag those that fail a warning."""
    entity, found = table.entity, []
    written = SQL("{} AS record WHERE operation <> 'delete'").format(plan)
    for rows, values in texts(entity, fields_read(entity.checks), written, ROW):
        for check in entity.checks:
            if (failing := checks.faults(check, entity.field, values)).height:
                at = failing["position"]
                found.append((check, rows[at].with_columns(failing["message"]), values[at]))
    for check, rows, values in found:
        _report(run, table, check, _with_earlier_failures(run, table, check, rows, values))
    # Errors go first, as a rejected row claims no value.
    for check in sorted((check for check in entity.checks if check.unique), key=lambda check: check.level):
        drop_rejected(run, table, plan)
        _check_unique(run, table, plan, check)
    drop_rejected(run, table, plan)


def _with_earlier_failures(
    run: Run, table: InputTable, check: Check, rows: pl.DataFrame, values: pl.DataFrame
) -> pl.DataFrame:
    """A record from before the check can still be changed in other fields."""
    ids = rows["id"].drop_nulls().to_list()
    rows = rows.with_columns(read=values.select(check.fields).hash_rows(), is_excused=False)
    if check.level == "warning" or not ids:
        return rows
    stored = StoredRecords(run.location, table.entity).read(check.fields, SQL("record.id {}").format(among(ids)))
    earlier = pl.concat(pl.DataFrame({"id": id, "earlier": held.hash_rows()}) for id, held in stored)
    is_same = pl.col("read").eq_missing(pl.col("earlier"))
    message = pl.when(is_same).then(pl.col("message") + FAILED_BEFORE).otherwise("message")
    return rows.join(earlier, on="id", how="left").with_columns(is_excused=is_same, message=message)


def _check_unique(run: Run, table: InputTable, plan: Composable, check: Check) -> None:
    entity, wishes = table.entity, []
    columns = ROW | {"key": pl.String, "operation": pl.String}
    for rows, values in texts(entity, check.fields, SQL("{} AS record").format(plan), columns):
        claim = checks.claims(check, entity.field, values)
        wishes.append(rows.with_columns(claim=pl.when(pl.col("operation") != "delete").then(claim)))
    if wishes:
        lost = StoredRecords(run.location, entity).turned_away(check, pl.concat(wishes))
        _report(run, table, check, lost.with_columns(is_excused=False))


def flag_shared_values(run: Run, table: InputTable, plan: Composable) -> None:
    """A row may have been given the unique value of a record whose own change or delete was refused afterwards."""
    entity = table.entity
    written = SQL(
        "SELECT stored.id, incoming.* FROM (SELECT {} FROM {} WHERE operation <> 'delete') AS incoming {}"
    ).format(SQL('"row", line, sent_key, key'), plan, find_stored(run, table, entity, "stored", SQL("incoming.key")))
    for check in (check for check in entity.checks if check.unique and check.level == "error"):
        failures = StoredRecords(run.location, entity).failures(
            [check], SQL("SELECT id FROM ({}) AS record").format(written)
        )
        if failures.height:
            rows = pl.concat(rows for rows, _ in texts(entity, [], SQL("({}) AS record").format(written), ROW))
            shared = rows.join(failures.select("message", id="row"), on="id")
            _report(run, table, check, shared.with_columns(is_excused=True))


def _report(run: Run, table: InputTable, check: Check, rows: pl.DataFrame) -> None:
    is_error = ~pl.col("is_excused") & (check.level == "error")
    faults = rows.select(
        "row",
        "line",
        "message",
        key="sent_key",
        entity=pl.lit(table.entity.name),
        field=pl.lit(check.field),
        level=pl.when(is_error).then(pl.lit("error")).otherwise(pl.lit("warning")),
        code=pl.when(is_error).then(pl.lit(FAILED)).otherwise(pl.lit(FLAGGED)),
    )
    table.has_errors |= "error" in faults["level"]
    run.copier.copy(run.faults, faults)
    run.flush()
