"""Gives new records their defaults, in the fields that their rows leave out."""

from psycopg.sql import SQL, Composable, Identifier

from hub.config.steps import Default
from hub.engine.check import find_stored
from hub.engine.input_table import InputTable
from hub.engine.state import Run


def fill_defaults(run: Run, table: InputTable) -> None:
    """Call it once each key has one row."""
    entity = table.entity
    if not any(isinstance(step, Default) for step in run.configuration.rules_of(entity.name).steps):
        return
    from hub.engine.steps import defaults  # With Polars.

    stored = find_stored(run, table, entity, "stored", SQL("incoming.key"))
    for name, value in defaults(run.configuration, entity).items():
        cell: Composable = Identifier(name)
        column, filled = name, SQL("%(value)s")
        if not entity.field[name].column:
            cell, column = SQL("(attributes ->> %(name)s)"), "attributes"
            filled = SQL("coalesce(attributes, '{}') || jsonb_build_object(%(name)s::text, %(value)s::text)")
        parts = {"input": table.name, "stored": stored, "cell": cell, "column": Identifier(column), "filled": filled}
        if run.sql("fill_default", {"name": name, "value": value}, **parts).rowcount:
            table.sent.update((name, column))
