"""Carries out a steward's table of golden records: changed cells become overrides, and rows can add or end a record.

An export does not say when it was made. So a cell counts as changed only if no export can have shown its value.
"""

from collections import Counter
from typing import Any

import polars as pl
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.details import Details, LandedRows
from hub.config.domains import HUB
from hub.db.frames import read_frame
from hub.db.statements import Statements, commas, database, execute
from hub.engine.holds import FEW
from hub.engine.input_table import InputTable
from hub.engine.state import Run, hashed_joins
from hub.golden.certification.domain_pass import Certification
from hub.golden.certification.overrides import checked
from hub.golden.certification.quality import rewritten_fields
from hub.golden.certification.work import CHUNK_CELLS
from hub.golden.look_up import look_up
from hub.golden.scope import Scope
from hub.golden.shown_ids import as_shown
from hub.models import GoldenRecord

statements = Statements(__file__)


@hashed_joins()
def set_edits_aside(run: Run, table: InputTable) -> None:
    """Before the upsert. A row with an empty `golden_id` stays in the input, as a new contribution of `hub`."""
    scope = Scope(run.location, run.configuration, table.entity.name)
    by_id = [name for name, target in scope.domain.references.items() if not _scope(scope, target).entity.is_mastered]
    given = {
        "by_steward": Details.of(run.load).by_steward,
        "by_id": by_id,
        "repairable": rewritten_fields(scope.domain),
        # New keys are made from the cells, so a file that is uploaded twice adds its records once. In any other load
        # the load's id is mixed in, so that it always adds them.
        "salt": "" if run.load.kind == "file" else str(run.load.pk),
    }
    parts = {"input": table.name, "edits": table.beside("edits"), "faults": run.faults}
    table.copied -= scope.sql(statements, "set_edits_aside", given, **parts).rowcount
    scope.sql(statements, "name_added_rows", given, **parts)
    table.has_errors, table.key_hashes = True, None


def apply_edits(work: Certification, table: InputTable) -> None:
    run, scope, counts = work.run, work.scope, work.effects.counts[work.scope.name]
    given = {
        "is_form": run.load.kind == "edit",
        # Rows that came by REST may have been read by REST, of which there is no record.
        "is_landed": run.load.kind == LandedRows.kind,
    }

    def sql(name: str, **parts: Composable) -> Any:
        return scope.sql(statements, name, given, faults=run.faults, **parts)

    # An edit's key is `hub:` and its cell `golden_id`, which may also be PUBLISHER:KEY.
    by_id, by_link = (look_up(scope, Literal(HUB), SQL(key)) for key in ("edit.key", "substr(edit.key, 5)"))
    sql(
        "find_edited",
        edits=table.beside("edits"),
        named=SQL("({}) UNION ALL (SELECT * FROM ({}) AS link WHERE edit.key ~ '^hub:.+:') LIMIT 1").format(
            by_id, by_link
        ),
        exported_now=as_shown(scope.entity, SQL("golden.values")),
        exported_then=as_shown(scope.entity, SQL("version.values")),
    )
    if others := [f"'{name}'" for (name,) in sql("find_other_columns")]:
        message = f"A golden record has no field {', '.join(others)}, so those cells were left out. Correct the header."
        run.note("warning", "unknown_field", message, entity=scope.name)
    if stale := sql("count_stale_cells").fetchone()[0]:
        message = f"{stale:,} of the cells have changed in Assay since the export, and keep their newer values."
        run.note("info", "stale_cells", message, entity=scope.name)
    _check_cells(work, sql("list_changed_rows").rowcount)
    if run.load.kind != "edit" and (doubtful := sql("count_doubtful_rows").fetchone()[0]):
        message = f"{doubtful:,} of the changed rows may only be out of date: the history that would tell has expired."
        run.hold("export_may_be_stale", f"{message} If these changes are meant, approve them; if not, export anew.")
    sql("reject_edits")
    cleared = Counter(dict(sql("count_cleared_cells")))
    (rows, updated, ended) = sql("store_edits").fetchone()
    counts.updated += updated
    counts.deleted += ended
    work.hierarchy.is_stewards_change = True
    _hold_if_drastic(work, rows, cleared, ended)
    execute("DROP TABLE certify_edits, certify_cells, certify_changed_rows, certify_overrides")


def _check_cells(work: Certification, rows: int) -> None:
    """Clean and check the changed cells, a chunk of rows at a time."""
    run, names = work.run, list(work.scope.domain.fields)
    own = {"row": pl.Int64, "line": pl.Int64, "key": pl.String, "golden_id": pl.Int64}
    stored, edited = ({f"{side} {place}": name for place, name in enumerate(names)} for side in ("stored", "edited"))
    schema = own | dict.fromkeys([*stored, *edited], pl.String)
    columns = commas(SQL("{} ->> {}").format(Identifier(side), name) for side in ("values", "cells") for name in names)
    step = max(CHUNK_CELLS // len(schema), 1)
    for done in range(0, rows, step):
        query = statements.compose(
            "read_changed_rows", columns=columns, first=Literal(done + 1), last=Literal(done + step)
        )
        chunk = read_frame(database(), query, schema)
        edits = chunk.select(list(edited)).rename(edited)
        cleaned, faults = checked(work.scope, chunk["golden_id"], chunk.select(list(stored)).rename(stored), edits)
        places = chunk.select("row", "line", "key")[faults["row"]]
        common = {"entity": work.scope.name, "publisher": HUB, "level": "error"}
        faults = places.hstack(faults.drop("row")).with_columns(
            pl.lit(text).alias(name) for name, text in common.items()
        )
        run.copier.copy(run.faults, faults)
        for name in names:
            cells = pl.select(row=chunk["row"], field=pl.lit(name), value=cleaned[name]).drop_nulls()
            run.copier.copy(Identifier("certify_overrides"), cells)
        run.flush()


def _hold_if_drastic(work: Certification, rows: int, cleared: Counter[str], ended: int) -> None:
    """Hold the batch if it empties a column or ends many records, as for any upload. That is usually a mistake."""
    run, plural = work.run, work.scope.entity.plural
    for name, count in cleared.items():
        if count > max(FEW, run.job.max_cleared * rows):
            message = f"This would empty the {name} of {count:,} of {rows:,} {plural}."
            run.hold("too_many_cleared", f"{message} If that is meant, approve it; if not, leave that column out.")
    if ended > FEW and ended > run.job.max_cleared * (
        living := work.scope.rows(GoldenRecord).filter(ended=False).count()
    ):
        message = f"This would end {ended:,} of {living:,} {plural}."
        run.hold("too_many_removed", f"{message} If that is meant, approve it; if not, correct the column operation.")


def _scope(scope: Scope, name: str) -> Scope:
    return Scope(scope.location, scope.configuration, name)
