"""Turns the typed values of a workbook or a JSON file into a chunk of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any

import polars as pl

from uploads.readers.tables import Chunk, Fault, fault_frame

EXACT_DIGITS = 15
"""How many digits a spreadsheet, or any program that uses floats, keeps exactly."""
_TOO_LONG = re.compile(rb",-?[0-9]{%d}" % (EXACT_DIGITS + 1))


@dataclass(frozen=True)
class BadCell:
    """Stands in for a value that cannot be loaded. As an empty cell it would clear the stored value."""

    text: str
    code: str
    message: str


def lost_digits(text: str) -> BadCell:
    message = (
        f"{text} was stored as a number, which keeps only {EXACT_DIGITS} digits, so its last ones are lost. "
        "Format the column as text and enter the value again."
    )
    return BadCell(text, "lost_digits", message)


Writer = Callable[[Any], str | BadCell | None]


@dataclass(frozen=True)
class Format:
    writers: Mapping[type, Writer]
    """What turns a value of each type into text. Without one for NoneType, None is an absent cell."""
    typed: frozenset[type]
    """The types of numbers and dates."""

    def chunk(
        self,
        lines: Sequence[int],
        columns: Sequence[Sequence[Any]],
        headers: list[str],
        share: float | None,
        row_faults: Sequence[Fault] = (),
    ) -> Chunk:
        cells, typed, faults = [pl.Series("line", lines, pl.Int64)], {}, list(row_faults)
        for position, values in enumerate(columns):
            name, kinds = str(position), set(map(type, values))
            plain = _PLAIN.get(type(values[0])) if len(kinds) == 1 else None
            if plain and (numbers := plain(name, values)) is not None:
                typed[name] = numbers.is_not_null()
                cells.append(numbers)
                continue
            if kinds & self.typed:
                typed[name] = pl.Series(name, list(map(self.typed.__contains__, map(type, values))), pl.Boolean)
            if kinds - {str, NoneType}:
                values = self._write(values, kinds, name, faults)
            cells.append(_text_series(name, values, faults))
        return Chunk(pl.DataFrame(cells), headers, share, typed, fault_frame(faults))

    def text(self, value: Any) -> str:
        written = self.writers[type(value)](value) if type(value) in self.writers else value
        return written.text if isinstance(written, BadCell) else written or ""

    def _write(self, values: Sequence[Any], kinds: set[type], column: str, faults: list[Fault]) -> list[Any]:
        writers = self.writers
        if len(kinds) == 1 and kinds <= writers.keys():
            texts: list[Any] = list(map(writers[kinds.pop()], values))
        else:
            texts = [writers[type(value)](value) if type(value) in writers else value for value in values]
        if BadCell in set(map(type, texts)):
            for row, text in enumerate(texts):
                if isinstance(text, BadCell):
                    faults.append((row, column, text.code, text.message))
                    texts[row] = text.text
        return texts


def _plain_floats(name: str, numbers: Sequence[float]) -> pl.Series | None:
    """A whole column of numbers as text. None if one has an exponent or too many digits."""
    texts = pl.Series(name, numbers).cast(pl.String)
    if len(long := (texts.str.len_bytes() > EXACT_DIGITS + 1).arg_true()):
        # A workbook's 24900.000000000004 is the 24900 that its spreadsheet shows.
        texts.scatter(long, [f"{numbers[row]:.{EXACT_DIGITS}g}" for row in long.to_list()])
    needs_care = texts.str.contains(rf"[A-Za-z]|^-?[0-9]{{{EXACT_DIGITS + 1}}}").any()
    return None if needs_care else texts.str.strip_suffix(".0")


def _plain_digits(name: str, numbers: Sequence[bytes]) -> pl.Series | None:
    """The same for numbers as JSON wrote them. A call has few of these, so Polars would take longer."""
    joined = b",".join(numbers) + b","
    if b"e" in joined or b"E" in joined or _TOO_LONG.search(b"," + joined):
        return None
    return pl.Series(name, joined.replace(b".0,", b",").decode().split(",")[:-1], pl.String)


_PLAIN: dict[type, Callable[[str, Any], pl.Series | None]] = {float: _plain_floats, bytes: _plain_digits}


def _text_series(name: str, texts: Sequence[str | None], faults: list[Fault]) -> pl.Series:
    try:
        return pl.Series(name, texts, pl.String)
    except (UnicodeError, TypeError):
        whole = [text and text.encode(errors="replace").decode() for text in texts]
        message = "The text holds half of a character, such as \\ud83d alone. Check the program that cut it."
        faults.extend((row, name, "broken_text", message) for row, text in enumerate(texts) if text != whole[row])
        return pl.Series(name, whole, pl.String)


def write_boolean(value: bool) -> str:
    return "true" if value else "false"
