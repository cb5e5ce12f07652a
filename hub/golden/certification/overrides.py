"""Checks a steward's values as a publisher's are checked."""

import polars as pl
from psycopg.sql import SQL, Literal

from hub.config import steps
from hub.config.domains import HUB
from hub.db.statements import Statements
from hub.golden.certification.quality import SentValues
from hub.golden.look_up import look_up
from hub.golden.scope import Scope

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
        faults.append(_faults(failed, next(iter(fields), None), "failed_validation", pl.lit(messages.filter(failed))))
    values = pl.select(
        pl.when(is_edited[name]).then(after.values[name].fill_null("")).alias(name) for name in edits.columns
    )
    for name, target in scope.domain.references.items():
        ids = _golden_ids(Scope(scope.location, scope.configuration, target), values[name])
        is_unknown = values[name].is_not_null() & ids.is_null()
        unknown = (
            f"Its {name}, '"
            + values[name].filter(is_unknown)
            + f"', is no {target}. Give a golden id, or PUBLISHER:KEY."
        )
        faults.append(_faults(is_unknown, name, "unknown_reference", pl.lit(unknown)))
        values = values.with_columns(ids)
    return values, pl.concat(faults, how="diagonal_relaxed").select(*FAULTS)


def _golden_ids(target: Scope, cells: pl.Series) -> pl.Series:
    """Null where a cell names no living golden record."""
    by_id, by_key = (look_up(target, Literal(HUB), SQL(key)) for key in (f"('{HUB}:' || cell)", "cell"))
    sought = cells.filter(cells != "").unique().to_list()
    found = dict(statements.run("name_targets", {"cells": sought}, by_id=by_id, by_key=by_key))
    return cells.replace_strict(found | {"": ""}, default=None, return_dtype=pl.String)


def _faults(where: pl.Series, field: str | None, code: str, message: pl.Expr) -> pl.DataFrame:
    return (
        where.arg_true()
        .to_frame("row")
        .with_columns(field=pl.lit(field, pl.String), code=pl.lit(code), message=message)
    )
