"""Finds the lines of the rows that made a record by the shortcut, and so are not in the input table."""

import polars as pl
from psycopg.sql import Literal

from hub.db.frames import read_frame
from hub.db.statements import Statements, database
from hub.engine.shelf import Pile
from hub.engine.state import Run
from hub.schema.entities import Entity

statements = Statements(__file__)


def place_warnings(run: Run, entity: Entity, created: Pile) -> None:
    """Give its row and line to each warning about such a record, as when a contribution is put in quarantine."""
    unplaced = statements.compose("unplaced_warnings", faults=run.faults, entity=Literal(entity.name))
    warnings = read_frame(database(), unplaced, dict.fromkeys(("place", "publisher", "key"), pl.String))
    if warnings.is_empty():
        return
    for rows in created.columns("row", "line", *entity.identity):
        if (found := warnings.join(rows, entity.identity)).height:
            columns = {name: found[name].to_list() for name in ("place", "row", "line")}
            statements.run("place_warnings", columns, faults=run.faults)
