"""Picks the reader for a file by what it holds, since names are often wrong."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from hub.errors import Refused
from uploads.readers.delimited import read_delimited
from uploads.readers.json_tables import is_json, read_json
from uploads.readers.tables import ReadOptions, Table, empty_file
from uploads.readers.text import GZIP, Text

ZIP = b"PK\x03\x04"
COMPOUND_DOCUMENT = b"\xd0\xcf\x11\xe0"

OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd": "an archive of another kind than gzip",
    rb"PAR1\x15": "a Parquet file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"\{\\rtf": "an RTF document",
}
NOT_TO_GZIP = {ZIP + b"|" + COMPOUND_DOCUMENT: "a gzipped workbook or zip archive", **OTHER_FORMATS}
MARKUP = {
    rb"(?is)\s*(<[?!][^>]*>\s*)*<(html|head|body|table|meta|div|style)\b": "an HTML page",
    rb"\s*<\?xml": "an XML document",
    rb"\s*```": "text in a Markdown code fence (```)",
}


def read_tables(path: Path, name: str, options: ReadOptions = ReadOptions()) -> Iterator[Table]:  # noqa: B008
    """Raises Refused for a file that cannot be read, which may show only while its chunks are."""
    with path.open("rb") as file:
        start = file.read(16)
        file.seek(0)
        _refuse(OTHER_FORMATS, start, name)
        if start.startswith((ZIP, COMPOUND_DOCUMENT)):
            from uploads.readers.workbook import read_workbook

            yield from read_workbook(file, name, options)
            return
        if start.startswith(GZIP):
            with suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
                _refuse(NOT_TO_GZIP, packed.read(16), name)
        text = Text(file, path.stat().st_size, options)
        blocks = text.blocks()
        first = next(blocks, None)
        if first is None:
            raise empty_file()
        _refuse(MARKUP, first[:4096], name)
        if is_json(first, name):
            yield from read_json(first, blocks, text, name)
        else:
            yield read_delimited(chain([first], blocks), text, options)


def _refuse(formats: dict[bytes, str], start: bytes, name: str) -> None:
    for signature, what in formats.items():
        if re.match(signature, start):
            raise Refused("wrong_format", f"'{name}' is {what}. Save the table itself as .xlsx, CSV or JSON.")
