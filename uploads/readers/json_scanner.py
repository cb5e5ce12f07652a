"""Walks a JSON document of any size, handing one value at a time to the standard library's parser."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl
from django.conf import settings

from hub.errors import Refused, TooLarge
from uploads.readers import json_flat
from uploads.readers.cells import BadCell
from uploads.readers.limits import check_row_size

Number = bytes
"""A number exactly as it was written. No other JSON value is parsed to this type."""
Batch = list[Any] | pl.DataFrame
"""Some of a list's items, or flat records; see `json_flat`."""

_SPACE = re.compile(r"[ \t\r\n]*")
_NEXT_ITEM = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_LONGEST_TOKEN = len("-Infinity") + len(r"\ud83d\ude00")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for name, value in pairs:
            if value != members[name]:
                members[name] = BadCell("", "repeated_name", "The record gives this name twice. Keep one value.")
    return members


def _constant(text: str) -> BadCell:
    return BadCell(text, "not_a_number", f"{text} is no JSON value. Write null to clear, or leave the name out.")


DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=str.encode, parse_int=str.encode, parse_constant=_constant, strict=False
)


def too_deep() -> TooLarge:
    return TooLarge("too_deep", f"The JSON is nested more than {settings.ASSAY_MAX_JSON_DEPTH} deep. Flatten it.")


class Scanner:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._text = ""
        self._at = 0
        self._lines_passed = 0

    def peek(self) -> str:
        """The next character after any space; empty at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._refill():
                return self._text[self._at : self._at + 1]

    def take(self, expected: str) -> str:
        """Read the next character, which must be one of these."""
        found = self.peek()
        if not found or found not in expected:
            raise self.invalid("Expecting " + " or ".join(map(repr, expected)))
        self._at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise too_deep() from None
            except json.JSONDecodeError as error:
                may_go_on = error.pos > len(self._text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if may_go_on and self._refill():
                    continue
                self._at = error.pos
                raise self.invalid(error.msg) from None
            # A number at the block's end may have more digits.
            if end < len(self._text) - _LONGEST_TOKEN or not self._refill():
                self._at = end
                return value

    def items(self) -> Iterator[Batch]:
        """The items of the list that starts here, about a block of them at a time."""
        self.take("[")
        while self.peek() != "]":
            flat = self._flat_items()
            yield [self.value(), *self._objects(_NEXT_ITEM)] if flat is None else flat
            if self.take(",]") == "]":
                return
        self.take("]")

    def names(self) -> Iterator[str]:
        """The names in the object that starts here. The caller takes the value after each."""
        self.take("{")
        while self.peek() != "}":
            if self.peek() != '"':
                raise self.invalid("Expecting a name in double quotes")
            name = self.value()
            self.take(":")
            yield name
            if self.take(",}") == "}":
                return
        self.take("}")

    def invalid(self, cause: str) -> Refused:
        if self._at >= len(self._text) or cause.startswith("Unterminated"):
            return Refused("damaged_file", "The JSON ends too early, so the file is cut off. Send it again.")
        line = self._lines_passed + self._text.count("\n", 0, self._at) + 1
        near = self._text[self._at : self._at + 30]
        hint = "JSON has no comments; remove it" if near.startswith(("/", "#")) else "Correct it there"
        return Refused("invalid_json", f"The JSON is not valid on line {line}, at {near!r}: {cause}. {hint}.")

    def _flat_items(self) -> pl.DataFrame | None:
        if len(self._text) - self._at < json_flat.FEWEST_CHARACTERS:
            self._refill()
        start = self._at
        if len(self._text) - start < json_flat.FEWEST_CHARACTERS:
            return None
        sample = list(islice(self._objects(_SPACE), json_flat.SAMPLE_RECORDS))
        records, length = json_flat.flat_records(self._text[start:], sample) or (None, 0)
        self._at = start + length
        return records

    def _objects(self, before: re.Pattern[str]) -> Iterator[Any]:
        """The following objects, as far as they are whole and valid. `value` deals with what comes then."""
        text, parse = self._text, DECODER.raw_decode
        with suppress(json.JSONDecodeError, RecursionError):
            while (gap := before.match(text, self._at)) and text.startswith("{", gap.end()):
                item, self._at = parse(text, gap.end())
                before = _NEXT_ITEM
                yield item

    def _refill(self) -> bool:
        block = next(self._blocks, None)
        if block is not None:
            check_row_size(len(self._text) - self._at)
            self._lines_passed += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block.decode(), 0
        return block is not None
