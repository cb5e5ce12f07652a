"""Checks a steward's values as a publisher's are checked."""

from collections.abc import Iterator

import polars as pl
from psycopg.sql import SQL, Literal

from hub.config import steps
from hub.config.domains import HUB
from hub.db.statements import Statements, execute
from hub.golden.certification.quality import SentValues
from hub.golden.look_up import look_up
from hub.golden.scope import Scope
from hub.records.checked import StoredRecords
from hub.records.look_up import present_key
from hub.schema.checks import FAILED
from hub.schema.fields import Field
from hub.schema.values.checks import claims
from hub.schema.values.lists import as_cell, items_of

statements = Statements(__file__)

FAULTS = {"row": pl.Int64, "field": pl.String, "code": pl.String, "message": pl.String}


def checked(
    scope: Scope, golden_ids: pl.Series, stored: pl.DataFrame, edits: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cleaned edits and their faults. In `edits`, null leaves a field alone and '' empties it.

    A fault that a record already has in other fields does not stand in the way.
    """
    identities = pl.select(publisher=pl.lit(HUB), key=golden_ids.cast(pl.String))

    def cleaned(columns: dict[str, pl.Series]) -> SentValues:
        chunk = SentValues(scope, columns)
        # A steward's spelling is kept, as it may be the exception to a `case` step.
        chunk.take_steps(identities, without=(steps.Case, steps.Default))
        chunk.take_checks()
        return chunk

    before = cleaned(stored.to_dict())
    after = cleaned({name: edits[name].fill_null(stored[name]) for name in stored.columns})
    is_edited = {name: edits[name].is_not_null() for name in edits.columns}
    faults = [pl.DataFrame(schema=FAULTS)]
    for name, field in scope.domain.fields.items():
        malformed = after.faults(name)
        faults.append(malformed.filter(is_edited[name].gather(malformed["row"])).with_columns(field=pl.lit(name)))
        if field.required:
            message = f"The {name} cannot be emptied: every {scope.name} needs one."
            faults.append(_faults(edits[name].eq_missing(""), name, "missing_value", pl.lit(message)))
    for (fields, messages), (_, earlier) in zip(after.failures, before.failures, strict=True):
        concerned = pl.any_horizontal(messages.ne_missing(earlier), *(is_edited[name] for name in fields))
        failed = pl.select(concerned & messages.is_not_null()).to_series()
        faults.append(_faults(failed, next(iter(fields), None), FAILED, pl.lit(messages.filter(failed))))
    values = pl.select(
        pl.when(is_edited[name]).then(after.values[name].fill_null("")).alias(name) for name in edits.columns
    )
    for reference in (each for each in scope.entity.declared if each.target):
        name, stored_cells = reference.name, _as_stored(scope, reference, values[reference.name])
        is_unknown = values[name].is_not_null() & stored_cells.is_null()
        advice = "Give a golden id, or PUBLISHER:KEY." if reference.to_golden_id else "Give its key."
        unknown = f"Its {name}, '" + values[name].filter(is_unknown) + f"', is no {reference.target}. {advice}"
        faults.append(_faults(is_unknown, name, "unknown_reference", pl.lit(unknown)))
        values = values.with_columns(stored_cells)
    overridden = pl.DataFrame({name: values[name].fill_null(stored[name]).replace("", None) for name in stored.columns})
    faults += _taken(scope, golden_ids, overridden)
    return values, pl.concat(faults, how="diagonal_relaxed").select(*FAULTS)


def _as_stored(scope: Scope, field: Field, cells: pl.Series) -> pl.Series:
    """A reference's cells as golden records hold them. Null where one names a record that does not exist."""
    keys_in = {cell: items_of(cell) if field.many else [cell] for cell in cells.filter(cells != "").unique()}
    found = _targets(scope, field, list({key for keys in keys_in.values() for key in keys}))
    stored = {
        cell: as_cell({found[key] for key in keys}) if field.many else found[cell]
        for cell, keys in keys_in.items()
        if all(found[key] for key in keys)
    }
    return cells.replace_strict(stored | {"": ""}, default=None, return_dtype=pl.String)


def _targets(scope: Scope, field: Field, keys: list[str]) -> dict[str, str | None]:
    """For each key the id of a living golden record, or the present key of a plain record."""
    target = scope.configuration.all_entities[str(field.target)]
    if not target.input.is_certified:
        query = SQL("SELECT cell, {} FROM unnest(%(cells)s::text[]) AS cell")
        return dict(execute(query.format(present_key(scope.location, target, SQL("cell"))), {"cells": keys}))
    of_target = Scope(scope.location, scope.configuration, target.name)
    by_id, by_key = (look_up(of_target, Literal(HUB), SQL(key)) for key in (f"('{HUB}:' || cell)", "cell"))
    return dict(statements.run("name_targets", {"cells": keys}, by_id=by_id, by_key=by_key))


def _taken(scope: Scope, golden_ids: pl.Series, records: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The faults of the edits that would give a record a unique value which another golden record has."""
    for check in scope.entity.checks:
        if check.unique and check.level == "error":
            claim = claims(check, scope.entity.field, records)
            wishes = pl.select(id=golden_ids, key=golden_ids.cast(pl.String), claim=claim).with_row_index("row")
            lost = StoredRecords(scope.location, scope.entity).turned_away(check, wishes)
            yield lost.select("row", "message", field=pl.lit(check.field), code=pl.lit(FAILED))


def _faults(where: pl.Series, field: str | None, code: str, message: pl.Expr) -> pl.DataFrame:
    return (
        where.arg_true()
        .to_frame("row")
        .with_columns(field=pl.lit(field, pl.String), code=pl.lit(code), message=message)
    )
