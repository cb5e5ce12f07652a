"""The landing tables and views in a location's schema: their names, and how they are brought up to date."""

from typing import Literal, NamedTuple

import xxhash
from psycopg import sql
from psycopg.sql import SQL, Composable, Identifier

from hub.config.document import Configuration
from hub.db.statements import Statements, commas, database, execute
from hub.errors import WrongState
from hub.models import Load, Location
from hub.schema.entities import Entity

statements = Statements(__file__)

CONTROLS = ("publisher", "operation", "new_key")
OWN_COLUMNS = ("load_id", "load_row", "load_marks", "attributes", *CONTROLS)
SYSTEM_COLUMNS = ("tableoid", "xmin", "xmax", "cmin", "cmax", "ctid")

PATIENCE = "3s"
"""How long a change to a table waits for its clients. It is short, since new clients wait behind the change."""


class Relation(NamedTuple):
    comment: str | None
    columns: list[str]


def schema_name(location_id: int) -> str:
    """It holds only the id, since every login can read the names of all schemas."""
    return f"loc_{location_id}"


def landing_table(location_id: int, entity: str) -> Identifier:
    return Identifier(schema_name(location_id), f"landing_{entity}")


def column_name(field: str) -> str:
    return f"{field}_" if field in SYSTEM_COLUMNS else field


def landing_columns(location_id: int) -> dict[str, list[str]]:
    """For each entity that has a landing table, the columns that hold fields."""
    return {
        name.removeprefix("landing_"): _of_fields(table.columns) for name, table in _relations(location_id, "r").items()
    }


def landed_columns(load: Load) -> dict[str, list[str]]:
    """The same, for the entities of which the load has rows."""
    of_load = {"location": load.location_id, "load": load.pk, "schema": schema_name(load.location_id)}
    return {entity: _of_fields(columns) for entity, columns in statements.run_prepared("landed_columns", of_load)}


def landed_entities(load: Load) -> list[str]:
    return list(landed_columns(load))


def _of_fields(columns: list[str]) -> list[str]:
    return [column for column in columns if column not in OWN_COLUMNS]


def _relations(location_id: int, kind: Literal["r", "v"]) -> dict[str, Relation]:
    found = statements.run_prepared("relations", {"schema": schema_name(location_id), "kind": kind})
    return {name: Relation(comment, columns) for name, comment, columns in found}


def refresh_tables(location: Location, configuration: Configuration) -> None:
    tables = _relations(location.pk, "r")
    for entity in configuration.all_entities.values():
        table = landing_table(location.pk, entity.name)
        found = tables.pop(f"landing_{entity.name}", None)
        if found is None:
            statements.run("create_table", table=table)
            found = Relation(None, [])
        _refresh_columns(table, entity, found.columns)
        arguments = [str(location.pk), entity.name]
        if entity.input.keyed_by_publisher:
            arguments += [
                "mastered" if entity.is_mastered else "domain",
                *sorted(configuration.domains[entity.name].publishers),
            ]
        trigger = SQL(
            "CREATE OR REPLACE TRIGGER admit AFTER INSERT ON {} REFERENCING NEW TABLE AS arrived"
            " FOR EACH STATEMENT EXECUTE FUNCTION assay_admit_rows({})"
        ).format(table, commas(map(sql.Literal, arguments)))
        _define(SQL("TABLE {}").format(table), trigger, found)
    for name in tables:
        table = Identifier(schema_name(location.pk), name)
        if load := _load_with_values(table, "load_id"):
            raise WrongState(
                "rows_waiting",
                f"Load {load} has rows in {name}, so that domain cannot be removed yet. Submit the load, or cancel it.",
            )
        execute(SQL("DROP TABLE {}").format(table))


def _refresh_columns(table: Identifier, entity: Entity, present: list[str]) -> None:
    wanted = [column_name(field.name) for field in entity.fields]
    changes = [SQL("ADD {} text").format(Identifier(name)) for name in wanted if name not in present]
    for name in present:
        # A column that still has values is dropped by a later refresh. They load as an undeclared attribute.
        if name not in (*wanted, *OWN_COLUMNS) and not _load_with_values(table, name):
            changes.append(SQL("DROP {}").format(Identifier(name)))
    if changes:
        execute(SQL("ALTER TABLE {} {}").format(table, commas(changes)))


def _load_with_values(table: Identifier, column: str) -> int | None:
    # The lock waits for uncommitted rows, which would otherwise be dropped unseen.
    execute(SQL("LOCK TABLE {}").format(table))
    found = execute(SQL("SELECT load_id FROM {} WHERE {} IS NOT NULL LIMIT 1").format(table, Identifier(column)))
    return next((load for (load,) in found), None)


def refresh_views(location: Location, wanted: dict[str, Composable]) -> None:
    present = _relations(location.pk, "v")
    for name in present.keys() - wanted.keys():
        execute(SQL("DROP VIEW {}").format(Identifier(schema_name(location.pk), name)))
    for name, query in wanted.items():
        view = Identifier(schema_name(location.pk), name)
        # Without the barrier, an error in a caller's own condition could quote another location's row.
        create = SQL("DROP VIEW IF EXISTS {0}; CREATE VIEW {0} WITH (security_barrier) AS {1}").format(view, query)
        _define(SQL("VIEW {}").format(view), create, present.get(name))


def _define(relation: Composable, definition: Composable, found: Relation | None) -> None:
    """Run a definition unless it has run before. The relation's comment holds a hash of the last one."""
    comment = f"Made by Assay ({xxhash.xxh64_hexdigest(definition.as_bytes(database()))})."
    if found is None or found.comment != comment:
        execute(definition)
        execute(SQL("COMMENT ON {} IS {}").format(relation, sql.Literal(comment)))
