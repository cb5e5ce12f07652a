"""Picks the reader for a file by what it holds, since names are often wrong."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from hub.errors import Refused
from uploads.readers.archives import is_plain_archive, read_archive
from uploads.readers.delimited import read_delimited
from uploads.readers.json_tables import is_json, read_json
from uploads.readers.parquet import is_parquet, read_parquet
from uploads.readers.tables import ReadOptions, Table, empty_file
from uploads.readers.text import GZIP, Text

ZIP = b"PK\x03\x04"
COMPOUND_DOCUMENT = b"\xd0\xcf\x11\xe0"
START_BYTES = 4096

OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd": "an archive of another kind than zip or gzip",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"\{\\rtf": "an RTF document",
    rb"\s*```": "text in a Markdown code fence (```)",
    rb"<\?xml[^>]*>\s*<office:document\s": "a flat OpenDocument file",
    rb"MIME-Version:": "a web archive or an e-mail",
}
NOT_TO_GZIP = {
    ZIP + b"|" + COMPOUND_DOCUMENT: "a gzipped workbook or zip archive",
    rb"PAR1\x15": "a gzipped Parquet file",
    **OTHER_FORMATS,
}
# A header such as <TICKER>,<DATE> is no markup.
_MARKUP = re.compile(rb"\s*<(?:[?!]|[^\s<>/,;|]+(?:\s[^<>]*)?>\s*(?:<|\Z)|[^\s<>/,;|]+\s[^<>]*=)")
_DECLARED_ENCODING = re.compile(rb"""(?is)\s*<(?:\?xml[^>]*encoding|.*?\bmeta\s[^>]*charset)\s*=\s*["']?([\w-]+)""")


def read_tables(path: Path, name: str, options: ReadOptions = ReadOptions()) -> Iterator[Table]:  # noqa: B008
    """Raises Refused for a file that cannot be read, which may show only while its chunks are."""
    if is_plain_archive(path, name):
        return read_archive(path, name, options, _read_file)
    return _read_file(path, name, options)


def _read_file(path: Path, name: str, options: ReadOptions) -> Iterator[Table]:
    with path.open("rb") as file:
        start = file.read(START_BYTES)
        _refuse(OTHER_FORMATS, start, name)
        if start.startswith((ZIP, COMPOUND_DOCUMENT)):
            from uploads.readers.workbook import read_workbook

            yield from read_workbook(file, name, options)
            return
        if is_parquet(start):
            yield read_parquet(path, name)
            return
        if start.startswith(GZIP):
            with suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
                _refuse(NOT_TO_GZIP, start := packed.read(START_BYTES), name)
        text = Text(file, path.stat().st_size, _with_declared_encoding(options, start))
        blocks = text.blocks()
        first = next(blocks, None)
        if first is None:
            raise empty_file()
        if _MARKUP.match(first[:START_BYTES]):
            from uploads.readers.markup import read_markup

            yield from read_markup(first[:START_BYTES], text, name, options)
        elif is_json(first, name):
            yield from read_json(first, blocks, text, name)
        else:
            yield read_delimited(chain([first], blocks), text, options)


def _with_declared_encoding(options: ReadOptions, start: bytes) -> ReadOptions:
    """Use the encoding that XML or HTML declares, unless the sender has named one."""
    declared = _DECLARED_ENCODING.match(start)
    if options.encoding or not declared or declared[1].lower().startswith((b"utf", b"unicode")):
        return options
    name = declared[1].decode().lower()
    # As in browsers, these names stand for the larger Windows encodings.
    windows = {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "gb2312": "gbk", "shift_jis": "cp932"}
    return replace(options, encoding=windows.get(name, name))


def _refuse(formats: dict[bytes, str], start: bytes, name: str) -> None:
    for signature, what in formats.items():
        if re.match(signature, start):
            raise Refused("wrong_format", f"'{name}' is {what}. Save the table itself as .xlsx, CSV or JSON.")
