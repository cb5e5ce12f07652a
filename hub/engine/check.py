"""Checks that compare an input table's rows with each other and with the records they refer to."""

import json
from collections.abc import Iterator

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import commas, execute
from hub.engine.input_table import PART_SHIFT, PROBED_ROWS, InputTable
from hub.engine.state import Run
from hub.records.read import owned
from hub.schema.entities import Entity

BYTES_A_PROBE = 4_000
"""Hashing this much of a table takes about as long as one probe of its index."""


def find_stored(run: Run, table: InputTable, entity: Entity, alias: str, key: Composable) -> Composable:
    """A LEFT JOIN to the record with this key."""
    condition = SQL("{} AND {}.key = {}").format(owned(run.location, entity, alias), Identifier(alias), key)
    if entity.keyed_by_publisher:
        condition += SQL(" AND {}.publisher = incoming.publisher").format(Identifier(alias))
    join = "LEFT JOIN {table} AS {alias} ON {condition}"
    if _is_probed(table, entity):
        join = "LEFT JOIN LATERAL (SELECT * FROM {table} AS {alias} WHERE {condition} LIMIT 1) AS {alias} ON true"
    return SQL(join).format(table=Identifier(entity.table), alias=Identifier(alias), condition=condition)


def _is_probed(table: InputTable, entity: Entity) -> bool:
    """Whether an index probe for each row is quicker than hashing the stored records. A table's size is never stale."""
    if table.copied <= PROBED_ROWS:
        return True
    (size,) = execute("SELECT pg_relation_size(%(table)s)", {"table": entity.table}).fetchone()
    return bool(table.copied * BYTES_A_PROBE < size)


def reject(
    run: Run, table: InputTable, statement: str, values: dict[str, object] | None = None, /, **parts: Composable
) -> None:
    """Run a statement that adds errors to the batch's faults."""
    added = run.sql(statement, {"entity": table.entity.name, **(values or {})}, input=table.name, **parts)
    table.has_errors |= added.rowcount > 0


def settle_repeats(run: Run, table: InputTable) -> int:
    """Leave one row for each key, or reject all its rows. Gives the number of rows that were dropped as repeats."""
    if table.repeats == "none":
        return 0
    if table.repeats == "combine" and "new_key" in table.sent:
        _follow_renames(run, table)
    elif table.copied < 2 or no_key_repeats(table):
        return 0
    repeated = table.beside("repeated")
    parts = {"input": table.name, "repeated": repeated, "identity": table.identity("incoming")}
    if not run.sql("find_repeats", {"entity": table.entity.name}, **parts).rowcount:
        return 0
    if table.repeats == "combine":
        table.is_combined = True
        removed = run.sql("combine_repeats", **parts, **_combination(table))
    elif table.repeats == "last":
        removed = run.sql("keep_last_repeat", {"entity": table.entity.name}, **parts)
    else:
        _reject_conflicts(run, table, repeated)
        removed = run.sql("drop_identical_repeats", {"entity": table.entity.name}, **parts)
    return int(removed.fetchone()[0])


def no_key_repeats(table: InputTable) -> bool:
    """False may also mean that two hashes collide, or that there were too many to keep."""
    import polars as pl

    if not table.key_hashes:
        return False
    hashes = pl.concat(table.key_hashes).sort()
    return not (hashes[1:] == hashes[:-1]).any()


def _reject_conflicts(run: Run, table: InputTable, repeated: Composable) -> None:
    compared = [*(field.name for field in table.sent_fields), "attributes", "operation", "new_key"]
    sheets = [table.sheets.get(number) for number in range(max(table.sheets) + 1)]
    reject(
        run,
        table,
        "reject_conflicting_repeats",
        {"sheets": json.dumps(sheets if len(table.sheets) > 1 else []), "shift": PART_SHIFT},
        repeated=repeated,
        identity=table.identity("incoming"),
        using=commas(map(Identifier, table.entity.identity)),
        values=commas(Identifier("incoming", name) for name in compared),
    )


def _combination(table: InputTable) -> dict[str, Composable]:
    if "operation" in table.sent:
        # A record that is deleted and sent again keeps none of its stored values.
        table.sent.update(["attributes"], (field.name for field in table.fields))
    last = '(array_agg({0} ORDER BY "row" DESC) FILTER (WHERE {0} IS NOT NULL AND counts))[1]'
    names = [field.name for field in table.sent_fields]
    values = [
        *(SQL(last).format(Identifier(name)) for name in ("key", "publisher", "new_key")),
        *(SQL(f"coalesce({last}, CASE WHEN bool_or(deleted) THEN '' END)").format(Identifier(name)) for name in names),
    ]
    return {"columns": commas(map(Identifier, ["key", "publisher", "new_key", *names])), "values": commas(values)}


def rounds_apart(run: Run, table: InputTable) -> Iterator[int]:
    """Fill the input with one row of each key whose combined row was rejected, round by round.

    So a bad row costs the good ones of its key no more than if they had come in separate batches.
    Each round gives the number of its rows that had been counted as repeats.
    """
    if not (table.is_combined and table.has_errors):
        return
    parts = {"input": table.name, "apart": table.beside("apart")}
    values = {"entity": table.entity.name}
    run.sql("take_apart", values, **parts, repeated=table.beside("repeated"), identity=table.identity("incoming"))
    rounds = execute(SQL("SELECT round, count(*) FROM {apart} GROUP BY 1 ORDER BY 1").format(**parts)).fetchall()
    columns = ["row", "line", "key", "publisher", "attributes", *(field.name for field in table.sent_fields)]
    for number, rows in rounds:
        run.sql("next_round", {"round": number}, **parts, columns=commas(map(Identifier, columns)))
        yield rows if number > 1 else 0


def _follow_renames(run: Run, table: InputTable) -> None:
    """Rows that arrive after a rename use the new key, and combine with those before it."""
    same_publisher = SQL("renaming.publisher = incoming.publisher" if table.entity.keyed_by_publisher else "true")
    reject(run, table, "reject_rows_after_rename", same_publisher=same_publisher)
    run.sql(
        "follow_renames",
        input=table.name,
        same_publisher=same_publisher,
        find_holder=find_stored(run, table, table.entity, "holder", SQL("incoming.new_key")),
    )


def check_renames(run: Run, table: InputTable) -> None:
    if "new_key" not in table.sent:
        return
    same_publisher = SQL("other.publisher = incoming.publisher" if table.entity.keyed_by_publisher else "true")
    reject(run, table, "reject_clashing_renames", same_publisher=same_publisher)
    if table.repeats != "combine":
        stored = find_stored(run, table, table.entity, "stored", SQL("incoming.key"))
        reject(run, table, "reject_creates_under_new_keys", same_publisher=same_publisher, find_stored=stored)
    run.sql(
        "note_renames",
        {"entity": table.entity.history_name},
        input=table.name,
        renames=table.beside("renames"),
        find_stored=find_stored(run, table, table.entity, "stored", SQL("incoming.key")),
        find_holder=find_stored(run, table, table.entity, "holder", SQL("incoming.new_key")),
    )


def drop_rejected(run: Run, table: InputTable, *tables: Composable) -> None:
    if table.has_errors:
        for name in tables:
            execute(
                SQL(
                    """DELETE FROM {} WHERE "row" IN (SELECT "row" FROM {} WHERE entity = {} AND level = 'error')"""
                ).format(name, run.faults, Literal(table.entity.name))
            )
