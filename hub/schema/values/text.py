"""What holds for every cell, and the kinds that stay text: keys, lists and e-mail addresses."""

import re
import unicodedata
from collections.abc import Callable
from typing import cast

import polars as pl

from hub.schema.fields import ITEM_SEPARATOR, Field
from hub.schema.values import MAX_CELL_LENGTH
from hub.schema.values.column import Column
from hub.schema.values.lists import SPACES, split_lists

# At four bytes a character, a publisher's code and a key fit in one index entry of PostgreSQL.
MAX_KEY_LENGTH = 500
MAX_PUBLISHER_LENGTH = 100
MAX_REFERENCES_LENGTH = 1_000_000
"""One user may see thousands of meters, which is more than a cell holds."""

_FEW_CELLS = 2000
"""Up to this many cells are handled in Python, which is quicker than starting Polars' queries for them."""

_SPREADSHEET_ERRORS = (
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #GETTING_DATA #ERROR! "
    "#VALEUR! #NOM? #NOMBRE! #NUL! #NV #BEZUG! #WERT! #ZAHL! #N/B #VERW! #WAARDE! #DEEL/0! #NAAM? #GETAL! #N/D"
)
# A spreadsheet shortens numbers to this form from twelve digits up.
LOST_DIGITS = r"-?[1-9](?:[.,][0-9]+)?[Ee]\+0?(?:1[1-9]|[2-9][0-9])"
LOST_DIGITS_WHY = (
    "is a long number whose last digits a spreadsheet has lost. Format the column as text and enter it again."
)
_NEVER_SHOWN = r"[\u00ad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
"""Direction marks, soft hyphens and the like. The joiners are not among them, as they change how a word is drawn."""
_UNSEEN = rf"^[\p{{Cf}}\s]+|[\p{{Cf}}\s]+$|{_NEVER_SHOWN}"
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_EMAIL = r"[^\s\x00-\x1f@,;:<>]+@[^\s\x00-\x1f@,;:<>.]+(?:\.[^\s\x00-\x1f@,;:<>.]+)+"


def tidy(column: Column, *, is_number: bool = False, is_list: bool = False, is_prose: bool = False) -> None:
    """Trim and normalise, and reject what no field can hold. One look at the whole block spares most of the work.

    Only prose keeps its invisible format characters. In a key they would make a second record that looks the same.
    """
    text = column.text
    block, longest, may_be_padded = _overview(text)
    has_nul = text.str.contains("\0", literal=True) if "\0" in block else None
    if has_nul is not None:
        text = text.str.replace_all("\0", "\ufffd", literal=True)
    if not (is_prose or block.isascii()) and text.str.contains(r"\p{Cf}").any():
        text = text.str.replace_all(_UNSEEN, "")
        block = text.str.join("\x1e").item()
    if may_be_padded:
        text = text.str.strip_chars(SPACES if "\u200b" in block or "\ufeff" in block else None)
    if not unicodedata.is_normalized("NFC", block):
        # Composing can lengthen a text, to at most three times.
        text, longest = text.str.normalize("NFC"), 3 * longest
    column.text = column.values = text

    if has_nul is not None:
        column.reject(has_nul, "nul_character", "holds a NUL character, which cannot be stored. Remove it.")
    limit, what = (MAX_REFERENCES_LENGTH, "list") if is_list else (MAX_CELL_LENGTH, "cell")
    if longest > limit:
        check_length(column, limit, what)
    if "#" in block:
        why = "is a spreadsheet's error, not a value. Repair the formula, or type the value."
        column.reject(text.is_in(_SPREADSHEET_ERRORS.split()), "error_cell", why)
    if not is_number and "+" in block:
        column.reject(text.str.contains(f"^{LOST_DIGITS}$"), "lost_digits", LOST_DIGITS_WHY)


def parse_odd(
    column: Column, is_odd: pl.Series, parser: Callable[[pl.DataFrame], pl.DataFrame], *, is_number: bool = False
) -> None:
    """Tidy and parse the cells that no short way has settled."""
    if is_odd.any():
        with column.only(is_odd) as odd:
            tidy(odd, is_number=is_number)
            odd.parse(parser)


def _overview(cells: pl.Series) -> tuple[str, int, bool]:
    """All the cells as one text, a bound on their length, and whether any may need trimming."""
    if len(cells) <= _FEW_CELLS:
        texts = list(filter(None, cells.to_list()))
        block = "\x1e".join(texts)
        trimmed = "\x1e".join(map(str.strip, texts))
        return block, max(map(len, texts), default=0), trimmed != block or "\u200b" in block or "\ufeff" in block
    block = cells.str.join("\x1e").item()
    return block, _longest(cells), not block.isascii() or any(space in block for space in " \t\n\r\v\f")


def _longest(cells: pl.Series) -> int:
    """A bound on the number of characters in a cell."""
    if len(cells) <= _FEW_CELLS:
        return max(map(len, filter(None, cells.to_list())), default=0)
    return cast(int, cells.str.len_bytes().max() or 0)


def any_holds(cells: pl.Series, character: str) -> bool:
    """`character` is a pattern for one character, which Python and Polars read alike."""
    if len(cells) <= _FEW_CELLS:
        return bool(re.search(character, "".join(filter(None, cells.to_list()))))
    return bool(cells.str.join().str.contains(character).item())


def check_length(column: Column, limit: int, what: str) -> None:
    if _longest(column.values) > limit:
        why = f"is longer than the {limit:,} characters that a {what} may have. Shorten it."
        column.reject(column.values.str.len_chars() > limit, "too_long", why)


def check_key(column: Column, field: Field) -> None:
    if field.name == "publisher":
        check_length(column, MAX_PUBLISHER_LENGTH, "publisher's code")
    check_length(column, MAX_KEY_LENGTH, "key")
    if any_holds(column.values, _CONTROL):
        why = "holds a line break, a tab or another control character, which a key may not. Remove it."
        column.reject(column.values.str.contains(_CONTROL), "control_character", why)


def check_email(column: Column) -> None:
    why = "is not an e-mail address. Write one address, such as name@example.org."
    column.reject(~column.values.str.contains(f"^{_EMAIL}$"), "invalid_email", why)


def parse_list(column: Column) -> None:
    cells = column.values
    block = cells.str.join()
    has_controls = block.str.contains(_CONTROL).item()
    if not has_controls and not block.str.contains(";", literal=True).item() and not cells.str.starts_with('"').any():
        check_length(column, MAX_KEY_LENGTH, "list's item")
        return
    lists = split_lists(cells)
    column.values = _sorted_and_joined(lists)
    if has_controls:
        why = "holds a line break, a tab or another control character. Separate the items with ';'."
        column.reject(lists.list.join("").str.contains(_CONTROL), "control_character", why)
    if _longest(cells) > MAX_KEY_LENGTH:
        why = f"has an item of more than {MAX_KEY_LENGTH} characters. Separate the items with ';'."
        column.reject(lists.list.eval(pl.element().str.len_chars()).list.max() > MAX_KEY_LENGTH, "too_long", why)


def _sorted_and_joined(lists: pl.Series) -> pl.Series:
    """Without duplicates. One sort of all the items is many times as fast as `list.sort`."""
    row, item = pl.col("row"), pl.col("item")
    items = lists.to_frame("item").with_row_index("row").explode("item", empty_as_null=True).sort("row", "item")
    distinct = items.filter(row.ne_missing(row.shift()) | item.ne_missing(item.shift())).set_sorted("row")
    joined = distinct.group_by("row", maintain_order=True).agg("item")["item"].list.join(ITEM_SEPARATOR)
    return joined.set(lists.is_null(), None)
