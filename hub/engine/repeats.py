"""Leaves one row for each key: the rows of a file must agree, and landed rows combine in the order of their arrival."""

import json
from collections.abc import Mapping

from psycopg.sql import SQL, Composable, Identifier

from hub.batches.details import LandedRows
from hub.db.statements import commas, execute
from hub.engine import check
from hub.engine.effects import Effects
from hub.engine.input_table import PART_SHIFT, InputTable
from hub.engine.references import keep_senders
from hub.engine.row_by_row import reject_bad_steps, settle_deletes
from hub.engine.state import Run
from hub.schema.fields import Field


def may_repeat(table: InputTable) -> bool:
    return table.repeats != "none" and table.copied > 1 and not check.no_key_repeats(table)


def allow_replacing(table: InputTable) -> None:
    """A record that is deleted and sent again keeps none of its stored values, so its row has every field."""
    if table.repeats == "combine" and "operation" in table.sent and may_repeat(table):
        table.sent.update(["attributes"], (field.name for field in table.fields))


def settle_repeats(run: Run, table: InputTable, tables: Mapping[str, InputTable], is_half: bool) -> Effects:
    """Leave one row for each key, or reject all its rows.

    `is_half` says that these rows come from `take_apart`: combined, they have been rejected once.
    """
    effects, name, repeated = Effects(), table.entity.name, table.beside("repeated")
    parts = {"input": table.name, "repeated": repeated, "identity": table.identity("incoming")}
    if not (may_repeat(table) and run.sql("find_repeats", {"entity": name}, **parts).rowcount):
        return effects
    if table.repeats == "combine":
        table.is_combined = True
        effects = settle_deletes(run, table, tables)
        # A poll could fall after any row of a continuous load, so each must be valid. Other loads count as a whole.
        if is_half or LandedRows.of(run.load).continuous:
            reject_bad_steps(run, table, may_gather=not is_half)
        keep_senders(run, table, repeated)
        removed = run.sql("combine_repeats", **parts, **_combination(table))
    elif table.repeats == "last":
        removed = run.sql("keep_last_repeat", {"entity": name}, **parts)
    else:
        _reject_conflicts(run, table, repeated)
        removed = run.sql("drop_identical_repeats", {"entity": name}, **parts)
    return effects + Effects.counted(name, repeats=removed.fetchone()[0])


def _reject_conflicts(run: Run, table: InputTable, repeated: Composable) -> None:
    others = (Identifier("incoming", name) for name in ("attributes", "operation", "new_key"))
    sheets = [table.sheets.get(number) for number in range(max(table.sheets) + 1)]
    check.reject(
        run,
        table,
        "reject_conflicting_repeats",
        {"sheets": json.dumps(sheets if len(table.sheets) > 1 else []), "shift": PART_SHIFT},
        repeated=repeated,
        identity=table.identity("incoming"),
        using=commas(map(Identifier, table.entity.identity)),
        values=commas([*map(_comparable, table.sent_fields), *others]),
    )


def _comparable(field: Field) -> Composable:
    """A typed column's numbers keep their trailing zeros until they are stored, but 1.50 agrees with 1.5."""
    cell = Identifier("incoming", field.name)
    if field.kind != "decimal":
        return cell
    return SQL("CASE WHEN {0} <> '' THEN trim_scale({0}::numeric)::text ELSE {0} END").format(cell)


def _combination(table: InputTable) -> dict[str, Composable]:
    last = '(array_agg({0} ORDER BY "row" DESC) FILTER (WHERE {0} IS NOT NULL AND counts))[1]'
    names = [field.name for field in table.sent_fields]
    values = [
        *(SQL(last).format(Identifier(name)) for name in ("key", "publisher", "new_key")),
        *(SQL(f"coalesce({last}, CASE WHEN bool_or(deleted) THEN '' END)").format(Identifier(name)) for name in names),
    ]
    return {"columns": commas(map(Identifier, ["key", "publisher", "new_key", *names])), "values": commas(values)}


def take_apart(run: Run, table: InputTable) -> tuple[list[InputTable], Effects]:
    """Where a combined row was rejected, give back the rows that it was made of: the earlier half, and the later.

    They were counted as repeats, so the effects subtract that count again.
    """
    if not (table.is_combined and table.has_errors):
        return [], Effects()
    name, apart, repeated = table.entity.name, table.beside("apart"), table.beside("repeated")
    run.sql("take_apart", {"entity": name}, apart=apart, repeated=repeated, identity=table.identity("incoming"))
    (repeats,) = execute(SQL("SELECT count(*) - count(DISTINCT combined) FROM {}").format(apart)).fetchone()
    halves = [table.round(SQL("{} WHERE half = {}").format(apart, half)) for half in (1, 2) if repeats]
    execute(SQL("DROP TABLE {}").format(apart))
    return halves, Effects.counted(name, repeats=-repeats)
