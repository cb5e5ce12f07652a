"""Finds the columns that tell one row from another."""

from itertools import combinations, islice

import polars as pl

from uploads.suggest.columns import Column

SAMPLED_ROWS = 5000
MOST_CANDIDATES = 4
MOST_PARTS = 3
COMBINED_COLUMNS = 8
LONGEST_KEY = 200
NEARLY_ALL = 0.98

Key = tuple[int, ...]
"""The positions of its columns."""


class KeySearch:
    """The first rows name a few candidates, which the whole file then puts to the test."""

    def __init__(self, columns: list[Column], first: pl.DataFrame, publisher: int | None) -> None:
        self.scope = () if publisher is None else (publisher,)
        sample = _trimmed(first.head(SAMPLED_ROWS)).unique(maintain_order=True)
        usable = [
            position
            for position, column in enumerate(columns)
            if column.header and position != publisher and _may_be_part(sample[str(position)])
        ]
        usable.sort(key=lambda position: _rank(columns[position], sample[str(position)]))
        self.named = {(position,) for position in usable if "identifier" in columns[position].hints}
        keys = (key for parts in range(1, MOST_PARTS + 1) for key in _keys(usable, parts))
        fitting = (key for key in keys if self._is_enough(key, self._hashes(sample, key).n_unique(), sample.height))
        self.candidates: dict[Key, list[pl.Series]] = {key: [] for key in islice(fitting, MOST_CANDIDATES)}
        self.fallback = tuple(sorted(usable[:COMBINED_COLUMNS]))
        self.whole_rows: list[pl.Series] = []

    def add(self, cells: pl.DataFrame) -> None:
        cells = _trimmed(cells)
        self.whole_rows.append(cells.hash_rows())
        for key, hashes in self.candidates.items():
            hashes.append(self._hashes(cells, key))

    def best(self) -> tuple[Key, str]:
        """The key, and what to know about it. A row that is repeated whole is no fault."""
        rows = pl.concat(self.whole_rows).n_unique()
        for key, hashes in self.candidates.items():
            distinct = pl.concat(hashes).n_unique()
            if self._is_enough(key, distinct, rows):
                repeats = f"Rows that lack this key or repeat it: {rows - distinct:,}. They will be rejected."
                return key, repeats if distinct < rows else ""
        return (
            self.fallback,
            "No column tells the rows apart, so several make the key. Add an id if you can.",
        )

    def _is_enough(self, key: Key, distinct: int, rows: int) -> bool:
        """A column that is called an id is still the key if a few rows repeat it: those rows are at fault."""
        return distinct >= rows * (NEARLY_ALL if key in self.named else 1)

    def _hashes(self, cells: pl.DataFrame, key: Key) -> pl.Series:
        filled = cells.filter(pl.any_horizontal(pl.col(map(str, key)) != ""))
        return filled.select(map(str, (*self.scope, *key))).hash_rows()


def _trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.select(pl.exclude("line").str.strip_chars().fill_null(""))


def _keys(usable: list[int], parts: int) -> list[Key]:
    return [tuple(sorted(key)) for key in combinations(usable if parts == 1 else usable[:COMBINED_COLUMNS], parts)]


def _may_be_part(texts: pl.Series) -> bool:
    is_unfit = (texts.str.len_chars() > LONGEST_KEY) | texts.str.contains(r"[\x00-\x1f]")
    return bool((texts != "").any() and not is_unfit.any())


def _rank(column: Column, texts: pl.Series) -> tuple[bool, ...]:
    """An id first, and last what may be unique by chance: an amount, a date or a description."""
    is_measure = texts.str.contains(r"^-?\d*[.,]\d+$|^\d{4}-\d\d-\d\d").any() or "prose" in column.hints
    is_id = "identifier" in column.hints
    return column.header.casefold() not in ("key", "id"), not is_id, is_measure, (texts == "").any()
