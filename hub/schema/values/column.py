"""A column of cells on its way to canonical text, with the faults found so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import polars as pl

from hub.schema.values import AMBIGUOUS, Cleaned

SHOWN_LENGTH = 60

Verdict = tuple[pl.Expr, str, str | pl.Expr]
"""When a cell is faulty, the code, and the rest of a sentence that starts with its value."""


class Column:
    def __init__(self, cells: pl.Series, typed: pl.Series | None = None) -> None:
        self.text = cells
        """The cells as messages quote them."""
        self.values = cells
        self.typed = typed
        self.evidence: set[str] = set()
        self._faults: list[pl.DataFrame] = []

    def differ_from(self, pattern: str) -> pl.Series:
        """Which cells hold something that is not of this form."""
        return ~self.values.str.contains(f"^(?:{pattern})?$")

    @contextmanager
    def only(self, where: pl.Series) -> Iterator["Column"]:
        """These cells as a column of their own, so that a few odd ones do not slow down the others."""
        rows = where.arg_true()
        if len(rows) == len(where):
            yield self
            return
        some = Column(self.text.gather(rows), None if self.typed is None else self.typed.gather(rows))
        some.evidence = self.evidence
        yield some
        self.text = self.text.clone().scatter(rows, some.text)
        self.values = self.values.clone().scatter(rows, some.values)
        self._faults += (faults.with_columns(row=rows.gather(faults["row"])) for faults in some._faults)

    def reject(self, where: pl.Series, code: str | pl.Series, why: str | pl.Series) -> None:
        """Record a fault for these cells, unless they are empty or have one already."""
        if not where.any() or (rows := (where & (self.text != "")).arg_true()).is_empty():
            return

        def of_rows(said: str | pl.Series) -> pl.Expr:
            return pl.lit(said if isinstance(said, str) else said.gather(rows))

        text = pl.col("text")
        shown = pl.when(text.str.len_chars() > SHOWN_LENGTH).then(text.str.head(SHOWN_LENGTH) + "…").otherwise(text)
        self._faults.append(
            pl.DataFrame({"row": rows, "text": self.text.gather(rows)}).select(
                "row", code=of_rows(code), message=pl.concat_str(pl.lit("'"), shown, pl.lit("' "), of_rows(why))
            )
        )

    def parse(self, parser: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Run a parser once over the distinct cells. To `text` and `typed` it adds what `judge` gives."""
        typed = pl.lit(False) if self.typed is None else pl.lit(self.typed).fill_null(False)
        cells = pl.DataFrame({"text": self.values}).with_columns(typed=typed)
        parsed = parser(cells.filter(pl.col("text") != "").unique(maintain_order=True))
        # A cell whose century or currency is still in doubt does show its date order or decimal mark.
        is_readable = pl.col("code").is_null() | pl.col("code").is_in(AMBIGUOUS)
        if parsed["shows"].null_count() < parsed.height:
            self.evidence.update(parsed.filter(~pl.col("typed"), is_readable)["shows"].drop_nulls().unique())
        rows = cells.join(parsed.drop("shows"), on=["text", "typed"], how="left", maintain_order="left")
        self.values = rows["value"].fill_null(self.values)
        self.reject(rows["code"].is_not_null(), rows["code"], rows["why"])

    def cleaned(self, name: str) -> Cleaned:
        if not self._faults:
            return Cleaned(self.values.alias(name), _no_faults().clone(), frozenset(self.evidence))
        faults, *later = self._faults
        if later:
            faults = pl.concat(self._faults).unique("row", keep="first", maintain_order=True).sort("row")
        values = self.values.clone().scatter(faults["row"], self.text.gather(faults["row"]))
        return Cleaned(values.alias(name), faults, frozenset(self.evidence))


@cache
def _no_faults() -> pl.DataFrame:
    return pl.DataFrame(schema={"row": pl.UInt32, "code": pl.String, "message": pl.String})


def judge(cells: pl.LazyFrame, value: pl.Expr, verdicts: list[Verdict], shows: pl.Expr | None = None) -> pl.DataFrame:
    """A parser's answer: each cell's value, the first verdict that holds for it, and the convention that it shows."""
    codes = [pl.when(faulty).then(pl.lit(code)) for faulty, code, _ in verdicts]
    whys = [pl.when(faulty).then(pl.lit(why) if isinstance(why, str) else why) for faulty, _, why in verdicts]
    return cells.select(
        "text",
        "typed",
        value=value,
        code=pl.coalesce(codes),
        why=pl.coalesce(whys),
        shows=pl.lit(None, pl.String) if shows is None else shows,
    ).collect()
