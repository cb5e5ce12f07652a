"""What the steps `case`, `default` and `lookup` do to a value, for every entity and domain."""

from collections.abc import Callable, Mapping

import polars as pl

from hub.config.document import Configuration
from hub.config.steps import Case, Default, Lookup
from hub.schema.entities import Entity
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean

Rewrite = Case | Default | Lookup


def rewritten(step: Rewrite, text: Callable[[str], pl.Series]) -> pl.Series:
    """The new text of the step's field, and null where it stays.

    `text` gives a field's cleaned values, with '' where it is empty and the text as sent where it is malformed.
    """
    match step:
        case Case(field=name, to=case):
            values = text(name)
            changed: pl.Series = getattr(values.str, f"to_{case}case")()
            return changed.set(changed == values, None)
        case Default(field=name, value=value):
            return pl.select(pl.when(text(name) == "").then(pl.lit(str(value)))).to_series()
        case Lookup(field=name, by=by, table=table):
            folded = {sought.strip().lower(): value for sought, value in table.items()}
            return text(by or name).str.to_lowercase().replace_strict(folded, default=None, return_dtype=pl.String)


def rewrites_of(configuration: Configuration, entity: Entity) -> list[Rewrite]:
    """The steps that an entity's rows take as they are read. A contribution takes its own in certification."""
    steps = [] if entity.input.is_certified else configuration.rules_of(entity.name).steps
    return [step for step in steps if isinstance(step, Rewrite)]


def take_steps(
    steps: list[Rewrite], cells: pl.DataFrame, cleaned: Callable[[str, pl.Series], pl.Series]
) -> pl.DataFrame:
    """A cell that a row leaves out stays so. `defaults` has the values that a new record gets for those."""
    nothing = pl.repeat(None, cells.height, dtype=pl.String, eager=True)

    def text(name: str) -> pl.Series:
        return cleaned(name, cells.get_column(name, default=nothing))

    for step in steps:
        if (changed := rewritten(step, text)).null_count() < cells.height:
            cells = cells.with_columns(
                changed.fill_null(cells.get_column(step.field, default=nothing)).alias(step.field)
            )
    return cells


def defaults(configuration: Configuration, entity: Entity) -> Mapping[str, str]:
    """The stored text of each field that has a default, after any later steps."""

    def cleaned(name: str, cells: pl.Series) -> pl.Series:
        return clean(entity.field[name], cells, Conventions()).values

    steps = rewrites_of(configuration, entity)
    names = [step.field for step in steps if isinstance(step, Default)]
    cells = take_steps(steps, pl.DataFrame(dict.fromkeys(names, ("",))), cleaned) if names else pl.DataFrame()
    return {name: cleaned(name, cells[name]).item() for name in names}
