import polars as pl

from hub.schema.fields import Field
from hub.schema.values import Conventions
from hub.schema.values.cleaning import clean


def cleaned(field, cells, typed=None, **conventions):
    field = Field("value", field) if isinstance(field, str) else field
    marks = None if typed is None else pl.Series(typed)
    return clean(field, pl.Series(cells, dtype=pl.String), Conventions(**conventions), marks)


def results(field, cells, **options):
    """Each cell's value, or `!` and the code of its fault."""
    result = cleaned(field, cells, **options)
    codes = dict(result.faults.select("row", "code").rows())
    return [f"!{codes[row]}" if row in codes else value for row, value in enumerate(result.values)]


def check(field, expected, **options):
    """The same alone, where a cell may take a short way, as in one column with the others."""
    assert dict(zip(expected, results(field, list(expected), **options), strict=True)) == expected
    assert {cell: results(field, [cell], **options)[0] for cell in expected} == expected


def message(field, cell, **options):
    return cleaned(field, [cell], **options).faults["message"].item()
