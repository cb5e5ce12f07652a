"""Handles the rows of `hub` in a mastered entity's input. They name records by the records' own keys."""

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, execute
from hub.engine import apply
from hub.engine.input_table import PART_SHIFT, InputTable
from hub.engine.plan import Plan
from hub.engine.state import Run, hashed_joins
from hub.mastering.cells import golden_cell, json_object
from hub.models import ExportedState
from hub.schema.entities import Entity

statements = Statements(__file__)


def is_edit(run: Run) -> bool:
    return run.load.kind == "edit"


@hashed_joins()
def prepare_own_rows(run: Run, table: InputTable) -> None:
    """Adapt the rows of `hub` to records that only other publishers have described.

    The upsert looks for a contribution of `hub`, and would take such a record for a missing one.
    """
    entity = table.entity
    values = {**run.values, "domain": entity.name, "is_edit": is_edit(run), "shift": PART_SHIFT}
    for operation in ("create", "update"):
        values[f"only_{operation}"] = [number for number, only in table.only.items() if only == operation]

    def sql(name: str, **parts: Composable) -> int:
        return int(statements.run(name, values, input=table.name, faults=run.faults, **parts).rowcount)

    if sql("find_own_rows"):
        table.has_errors |= sql("reject_own_rows") > 0
        exports = ExportedState.objects.of(run.location).filter(domain=entity.name)
        if run.load.kind == "file" and (batches := list(exports.values_list("batch", flat=True))):
            values["exported"] = batches
            sql("keep_newer_values", cells=_cells(run, entity, "own"), cells_then=_cells(run, entity, "version"))
        sql("adapt_own_rows", cells=_cells(run, entity, "own"))
    execute("DROP TABLE mastering_own")


def _cells(run: Run, entity: Entity, alias: str) -> Composable:
    """A golden record's values as a file has them, with keys in its references."""
    values = Identifier(alias, "values")
    references = (field for field in entity.declared if field.target)
    keys = json_object((field.name, golden_cell(run.configuration, field, values)) for field in references)
    return SQL("{} || {}").format(values, keys)


def delete_adopted_copies(run: Run, entity: Entity) -> None:
    """Let a publisher delete a record that it alone wrote before mastering, as it could then.

    Switching on gave `hub` a copy of that record, which would keep it for ever. The copies are not counted, as no row
    asked for them.
    """
    values = {**run.values, "domain": entity.name, "history": entity.input.history_name}
    if rows := statements.run("find_adopted_copies", values).rowcount:
        apply.delete_records(run, Plan(entity.input, Identifier("mastering_copies"), rows, []))
    execute("DROP TABLE mastering_copies")


def warn_of_own_rows(run: Run, table: InputTable | None) -> None:
    """Say where a delete or an edit has not shown in the record, because other publishers describe it too."""
    if table is None:
        return
    values = {**run.values, "domain": table.entity.name}
    if "operation" in table.sent:
        statements.run("warn_still_described", values, input=table.name, faults=run.faults)
    if is_edit(run):
        statements.run("warn_outranked", values, input=table.name, faults=run.faults)
