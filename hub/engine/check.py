"""What the checks of an input table share: finding a row's record, and rejecting the row."""

from psycopg.sql import SQL, Composable, Identifier, Literal, Placeholder

from hub.db.statements import execute
from hub.engine.input_table import PROBED_ROWS, InputTable
from hub.engine.state import Run
from hub.models import Location
from hub.records.read import owned
from hub.schema.entities import Entity

BYTES_A_PROBE = 4_000
"""Reading this many bytes of a table into a hash join takes about as long as one look-up in its index."""


def find_stored(run: Run, table: InputTable, entity: Entity, alias: str, key: Composable) -> Composable:
    """A LEFT JOIN to the record with this key."""
    return join_stored(run.location, entity, alias, key, is_probed(table, entity))


def join_stored(
    location: Location | Placeholder, entity: Entity, alias: str, key: Composable, probe: bool
) -> Composable:
    condition = SQL("{} AND {}.key = {}").format(owned(location, entity, alias), Identifier(alias), key)
    if entity.keyed_by_publisher:
        condition += SQL(" AND {}.publisher = incoming.publisher").format(Identifier(alias))
    join = "LEFT JOIN {table} AS {alias} ON {condition}"
    if probe:
        join = "LEFT JOIN LATERAL (SELECT * FROM {table} AS {alias} WHERE {condition} LIMIT 1) AS {alias} ON true"
    return SQL(join).format(table=Identifier(entity.table), alias=Identifier(alias), condition=condition)


def is_probed(table: InputTable, entity: Entity) -> bool:
    """Whether an index look-up for each row beats a hash join. It goes by size, as statistics may be out of date."""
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


def no_key_repeats(table: InputTable) -> bool:
    """True if the keys' hashes prove that none repeats. False if two hashes are equal, or if none were kept."""
    import polars as pl

    if not table.key_hashes:
        return False
    hashes = pl.concat(table.key_hashes)
    return hashes.n_unique() == len(hashes)


def drop_rejected(run: Run, table: InputTable, *tables: Composable) -> None:
    if table.has_errors:
        for name in tables:
            execute(
                SQL(
                    """DELETE FROM {} WHERE "row" IN (SELECT "row" FROM {} WHERE entity = {} AND level = 'error')"""
                ).format(name, run.faults, Literal(table.entity.name))
            )
