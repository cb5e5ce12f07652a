"""Lets Polars parse a run of flat JSON records, which is what a large file nearly always is.

A pattern first proves that the records are so plain that Polars reads them as `DECODER` would: they have the same
names in the same order, each once at most, and no list, object or number that needs care.
"""

import json
import re
from typing import Any

import polars as pl

from hub.schema.fields import fold
from uploads.readers.cells import EXACT_DIGITS

FEWEST_CHARACTERS = 1 << 16
"""Below this, compiling the patterns takes longer than Python's parser."""
SAMPLE_RECORDS = 50
MOST_NAMES = 200

_BARE = "\x01"
"""Marks a value that stood without quotes. Polars would pass a number through a float, and take null for absent."""
_SPACE = r"[ \t\r\n]*"
_HEX = "[0-9a-fA-F]"
# Neither NUL, nor the mark above, nor half of a character.
_CODE = rf"000[2-9a-fA-F]|00[1-9a-fA-F]{_HEX}|0[1-9a-fA-F]{_HEX}{{2}}|[1-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}"
_ESCAPE = rf'\\(?:["\\/bfnrt]|u(?:{_CODE}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}))'
_TEXT = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"'
_WORD = rf"-?(?:0|[1-9][0-9]{{0,{EXACT_DIGITS - 1}}})(?:\.[0-9]+)?|true|false|null"
_HAS_A_MEANING = re.compile(r"^(attributes|properties|geometry|__metadata|)$|@odata\.|[\0\ud800-\udfff]")
"""The names that `json_tables` and `json_envelopes` look for."""


def flat_records(text: str, sample: list[Any], are_lines: bool = False) -> tuple[pl.DataFrame, int] | None:
    """The records that the text starts with, and how many characters they take. None unless that is most of it.

    `sample` has the first of them, as `DECODER` gives them.
    """
    if not sample or any(type(record) is not dict for record in sample):
        return None
    names, order = list(dict.fromkeys(name for record in sample for name in record)), max(sample, key=len)
    if not 0 < len(names) == len(order) <= MOST_NAMES:
        return None
    if any(_HAS_A_MEANING.search(name) or fold(name) == "sources" for name in names):
        return None
    space = "[ \t]*" if are_lines else _SPACE
    quoted = [pl.escape_regex(json.dumps(name, ensure_ascii=False)) for name in order]
    # This lets a comma be missing or too many, which Polars then refuses.
    members = "".join(f"(?:{name}{space}:{space}(?:{_TEXT}|{_WORD}){space},?{space})?" for name in quoted)
    record = rf"\{{{space}{members}\}}"
    run = rf"\A(?:{record}\r?\n)+" if are_lines else rf"\A{record}(?:{space},{space}{record})*"
    try:
        runs = pl.Series([text]).str.extract_all(run).explode(empty_as_null=True)
        if 2 * (length := runs.str.len_chars().item() or 0) < len(text):
            return None
        runs = runs.str.strip_suffix("\n").str.replace_all("\n", ",", literal=True) if are_lines else runs
        # Within a text, no quote can follow a whole name without its backslash.
        bare = rf"((?:{'|'.join(quoted)}){space}:){space}({_WORD})"
        marked = runs.str.replace_all(bare, r'${1}"\u0001${2}"')
        records = ("[" + marked + "]").str.json_decode(pl.List(pl.Struct(dict.fromkeys(names, pl.String))))
    except pl.exceptions.PolarsError:
        return None
    return records.item().struct.unnest(), length


def as_cells(records: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Columns of `flat_records`, named by numbers, as text. For those that have numbers, also which cells these are."""
    has_bare = records.select_seq(pl.all().str.starts_with(_BARE).any()).row(0, named=True)
    values = pl.col([name for name, has in has_bare.items() if has])
    is_bare, words = values.str.starts_with(_BARE), values.str.slice(1).str.strip_suffix(".0")
    are_numbers = records.select_seq(values.str.contains(f"^{_BARE}[-0-9]").fill_null(False))
    texts = pl.when(values == f"{_BARE}null").then(pl.lit("")).when(is_bare).then(words).otherwise(values)
    return records.with_columns_seq(texts.name.keep()), {each.name: each for each in are_numbers if each.any()}
