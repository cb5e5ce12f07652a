"""Reads a request's body: within its limit, whole, and with every number exactly as it was written."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import IOBase
from typing import IO, Any

from django.conf import settings
from django.http import HttpRequest, UnreadablePostError
from rest_framework.parsers import BaseParser

from hub.errors import Refused, TooLarge

MAX_CONTAINERS = 3_000_000
MAX_VALUES = 10_000_000
"""Limits for one body, beside its size: tiny objects, lists and values take twenty times their size once parsed."""

_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NO_MARKS = bytes(byte for byte in range(256) if byte not in b'"[]{},')
_ESCAPED_QUOTE = re.compile(rb'\\"')
_MARKS_AT_ONCE = 64 * 1024


def limit_body(request: HttpRequest, limit: int) -> None:
    stream, declared = request._stream, int(request.META.get("CONTENT_LENGTH") or 0)
    if not declared and "Transfer-Encoding" in request.headers:
        # Django takes a body of unknown length for an empty one, which would drop its options in silence.
        stream = request.META["wsgi.input"]
        if "Content-Type" in request.headers or stream.read(1):
            request.META["CONTENT_LENGTH"] = str(limit)
    boundary = (request.content_params or {}).get("boundary")
    ending = f"--{boundary}--".encode() if boundary else b""
    request._stream = _Body(stream, limit, declared, ending)  # type: ignore[assignment]


class _Body(IOBase):
    """Notices a body that broke off: it is shorter than declared, or lacks the form's closing boundary."""

    BLOCK_BYTES = 1024 * 1024
    TAIL_BYTES = 1024

    def __init__(self, stream: IO[bytes], limit: int, declared: int, ending: bytes) -> None:
        self.stream, self.limit, self.declared, self.ending = stream, limit, declared, ending
        self.received, self.tail = 0, b""
        self._require_within_limit(declared)

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(self.BLOCK_BYTES), b""))
        block = self.stream.read(size)
        self.received += len(block)
        self.tail = (self.tail + block[-self.TAIL_BYTES :])[-self.TAIL_BYTES :]
        self._require_within_limit(self.received)
        if size and not block and (self.received < self.declared or self.ending not in self.tail):
            raise UnreadablePostError
        return block

    def _require_within_limit(self, size: int) -> None:
        if size > self.limit:
            message = f"The body is larger than the limit of {self.limit:,} bytes. Send it in several calls."
            raise TooLarge("body_too_large", message)


class ExactJSONParser(BaseParser):
    """Keeps each number as the bytes of its digits, as the reader of JSON files does, so that none is rounded."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        return self.decode(stream.read())

    def decode(self, body: bytes) -> Any:
        from uploads.readers.json_scanner import DECODER

        check_structure(body)
        try:
            return DECODER.decode(body.decode("utf-8-sig"))
        except ValueError as error:
            raise Refused("invalid_json", f"The body is not JSON in UTF-8: {error}.") from None


class RecordsParser(ExactJSONParser):
    """Gives `records` as a frame where they are many and flat, as the reader of JSON files does."""

    def decode(self, body: bytes) -> Any:
        from uploads.readers.json_flat_list import flat_list

        start, end = body.find(b"[") + 1, body.rfind(b"]")
        # Whatever is wrong with the body is reported below, with its place in the whole.
        with suppress(Refused, UnicodeError):
            if 0 < start < end and (records := flat_list(body[start:end].decode(), MAX_CONTAINERS)) is not None:
                # The only list that can be left is the one whose items were taken out.
                rest = super().decode(body[:start] + body[end:])
                if type(rest) is dict and rest.get("records") == []:
                    return rest | {"records": records}
        return super().decode(body)


def check_structure(body: bytes) -> None:
    """Refuse a body with too many values or too much depth, before parsing it uses up the memory or the stack."""
    from uploads.readers.json_scanner import too_deep

    brackets, containers, commas = bytearray(), 0, 0
    for marks in _marks_outside_strings(body):
        containers, commas = containers + marks.count(b"["), commas + marks.count(b",")
        for count, limit, what in ((containers, MAX_CONTAINERS, "objects and lists"), (commas, MAX_VALUES, "values")):
            if count > limit:
                raise TooLarge("body_too_large", f"The body has more than {limit:,} {what}. Send it in several calls.")
        brackets += marks.replace(b",", b"")
    # Each pass removes the innermost level. Unclosed brackets count as depth too, so they are closed first.
    brackets += b"]" * containers
    for _ in range(settings.ASSAY_MAX_JSON_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    if b"[" in brackets:
        raise too_deep()


def _marks_outside_strings(body: bytes) -> Iterator[bytes]:
    """The body's brackets and commas, with braces as brackets. In blocks, since each string costs an object."""
    if _ESCAPED_QUOTE.search(body):
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(_BRACES_AS_BRACKETS, _NO_MARKS)
    in_string = 0
    for start in range(0, len(marks), _MARKS_AT_ONCE):
        pieces = marks[start : start + _MARKS_AT_ONCE].replace(b'""', b"").split(b'"')
        yield b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2
