"""Tells names apart that differ only in a number: "Fund II" and "Fund III", "Block A" and "Block B"."""

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, contains

DIGITS = "[1-9][0-9]*"
_SIDES = "north|south|east|west|noord|zuid|oost|nord|sud|ost|ouest"
NUMBERS = rf"{DIGITS}|(?-u:\b)(?:[a-z]|{_SIDES})(?-u:\b)|[一二三四五六七八九十]"
"""In a normalised name, where Roman numerals are digits already."""


def lacking(ours: pl.Series, theirs: pl.Series, number: str = NUMBERS) -> tuple[Array, Array]:
    """For each pair of texts: whether ours has a number that theirs lacks, and the reverse."""
    found = pl.DataFrame({"ours": ours, "theirs": theirs}).select(pl.all().fill_null("").str.extract_all(number))
    us, them = pl.col("ours"), pl.col("theirs")
    extra = found.select(us.list.set_difference(them).list.len() > 0, them.list.set_difference(us).list.len() > 0)
    return extra["ours"].to_numpy(), extra["theirs"].to_numpy()


def other_number(ours: pl.Series, theirs: pl.Series, number: str = NUMBERS) -> Array:
    """Each has a number that the other lacks."""
    return np.asarray(np.logical_and(*lacking(ours, theirs, number)))


def is_sequel(ours: pl.Series, theirs: pl.Series) -> Array:
    """One name ends in a small number, a year or a letter that the other lacks: "Oak Fund" and "Oak Fund 2"."""
    endings = pl.DataFrame({"ours": ours, "theirs": theirs}).select(
        pl.all().str.extract(r" ([a-z]|[0-9]{1,2}|(?:19|20)[0-9]{2})$")
    )
    lacks = (
        endings[own].is_not_null().to_numpy() & ~contains(far, endings[own])
        for own, far in (("ours", theirs), ("theirs", ours))
    )
    return np.asarray(np.logical_or(*lacks))
