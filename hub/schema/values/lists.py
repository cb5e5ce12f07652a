"""A list in one cell: items separated by `;`. An item that holds `;` or `"` is quoted, as in CSV."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hub.schema.fields import ITEM_SEPARATOR

if TYPE_CHECKING:
    import polars as pl

SPACES = (
    " \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What is trimmed from a cell or an item: white space, the zero-width space and a stray byte order mark."""

_NEEDS_QUOTES = '[;"]'
_QUOTED = '"(?:[^"]|"")*"'
# A quote that does not enclose a whole item, as in 5" pipe, is part of the item.
_ITEM = f"[{SPACES}]*{_QUOTED}[{SPACES}]*(?:;|$)|[^;]+"


def join_list(items: Iterable[str]) -> str:
    return ";".join('"' + item.replace('"', '""') + '"' if re.search(_NEEDS_QUOTES, item) else item for item in items)


def items_of(cell: str) -> list[str]:
    """The reverse of `join_list`."""
    found = re.findall(f"({_QUOTED})|([^;]+)", cell)
    return [quoted[1:-1].replace('""', '"') if quoted else plain for quoted, plain in found]


def join_lists(items: pl.Expr) -> pl.Expr:
    """`join_list` for a column of lists."""
    import polars as pl

    item = pl.element()
    quoted = '"' + item.str.replace_all('"', '""', literal=True) + '"'
    return items.list.eval(pl.when(item.str.contains(_NEEDS_QUOTES)).then(quoted).otherwise(item)).list.join(";")


def split_lists(cells: pl.Series) -> pl.Series:
    """Each cell's items, trimmed and without the empty ones."""
    import polars as pl

    item = pl.element()
    if cells.str.contains('"', literal=True).any():
        unquoted = item.str.slice(1, item.str.len_chars().clip(2) - 2).str.replace_all('""', '"', literal=True)
        lists = cells.str.extract_all(_ITEM).list.eval(item.str.strip_chars(SPACES + ";"))
        lists = lists.list.eval(pl.when(item.str.contains(f"^{_QUOTED}$")).then(unquoted).otherwise(item))
    else:
        lists = cells.str.split(";")
    return lists.list.eval(item.str.strip_chars(SPACES)).list.filter(item != "")


def as_cell(value: object) -> str:
    """A Python value as a file would have it."""
    if isinstance(value, list | tuple | set):
        return join_list(sorted(map(str, value)))
    return "" if value is None else str(value)


def as_cells(canonical: pl.Expr) -> pl.Expr:
    """Cleaned lists, written as cells again: the form in which they can be shown, exported or cleaned once more."""
    return join_lists(canonical.str.split(ITEM_SEPARATOR))
