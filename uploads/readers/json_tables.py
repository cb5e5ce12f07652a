"""JSON and JSON Lines, streamed: a list of records, an object with such lists in it, or a record on each line."""

import json
import pickle
import re
import tempfile
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import chain
from typing import IO, Any

from django.conf import settings

from hub.schema.fields import fold
from uploads.readers import json_flat
from uploads.readers.cells import BadCell
from uploads.readers.json_envelopes import unwrapped
from uploads.readers.json_records import Records
from uploads.readers.json_scanner import DECODER, Batch, Scanner, too_deep
from uploads.readers.tables import Note, Table
from uploads.readers.text import Text, whole_lines

Items = tuple[Sequence[int], Batch]
"""The line numbers of some of a list's items, and those items."""

SOURCES = "sources"
_PARTS_OF_A_RECORD = ("attributes", "properties", "geometry")
_RECORDS_A_PIECE = 2500
"""Few enough that PostgreSQL stores one piece of a call while the next is read."""


def is_json(start: bytes, name: str) -> bool:
    if re.search(r"\.((geo)?jsonl?|ndjson)(\.gz)?$", name, re.IGNORECASE):
        return bool(re.match(rb"\s*[\[{/#]", start))
    return bool(re.match(rb'\s*(\[\s*)?\{\s*"', start))


def read_json(first: bytes, blocks: Iterator[bytes], text: Text, name: str) -> Iterator[Table]:
    blocks = chain([first], blocks)
    lines_follow = re.match(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", first)
    named_lines = re.search(r"\.(jsonl|ndjson)(\.gz)?$", name, re.IGNORECASE) and re.match(rb'\s*\{ *"', first)
    if lines_follow or named_lines:
        yield from _tables(None, _lines(blocks), text)
        return
    scanner = Scanner(blocks)
    if scanner.peek() == "[":
        yield from _tables(None, _numbered(scanner.items()), text)
    else:
        yield from _members(scanner, text)
    if scanner.peek():
        raise scanner.invalid("More follows the end of the document")


def read_records(name: str, records: Batch) -> Iterator[Table]:
    """Records that have been parsed already, such as those of a REST call."""
    pieces = (records[start : start + _RECORDS_A_PIECE] for start in range(0, len(records), _RECORDS_A_PIECE))
    return _tables(name, _numbered(pieces), None)


def read_lists(name: str, batches: Iterator[list[Any]], text: Text) -> Iterator[Table]:
    """Records of another format that nests as JSON does."""
    return _tables(name, _numbered(batches), text)


def _members(scanner: Scanner, text: Text) -> Iterator[Table]:
    others: dict[str, Any] = {}
    has_tables = yield from _lists_within(scanner, text, others, depth=1)
    [record] = unwrapped([others])
    if not has_tables and not any(type(value) is dict for name, value in record.items() if name != "attributes"):
        yield from _tables(None, _numbered(iter([[record] if record else []])), text)
        return
    for name in others:
        note = Note("warning", "not_a_list", f"'{name}' was skipped: records must stand in a list, between [ and ].")
        yield Table(name, [], None, iter(()), [note])


def _lists_within(scanner: Scanner, text: Text, others: dict[str, Any], depth: int) -> Generator[Table, None, bool]:
    """A table for each list in the object, however deep it lies. Returns whether there was one."""
    if depth > settings.ASSAY_MAX_JSON_DEPTH:
        raise too_deep()
    has_tables = False
    for name in scanner.names():
        name = name.replace("\0", "").encode(errors="replace").decode()
        # An object that begins with a key is one record, whose lists are its values.
        is_value = (name in _PARTS_OF_A_RECORD and scanner.peek() == "{") or (
            not has_tables and "key" in others and depth == 1
        )
        if is_value or scanner.peek() not in ("[", "{"):
            others[name] = scanner.value()
        elif scanner.peek() == "[":
            has_tables = True
            yield from _tables(name, _numbered(scanner.items()), text)
        elif (yield from _lists_within(scanner, text, inner := dict[str, Any](), depth + 1)):
            has_tables = True
        else:
            others[name] = inner
    return has_tables


def _numbered(batches: Iterator[Batch]) -> Iterator[Items]:
    position = 1
    for items in batches:
        yield range(position, position + len(items)), items
        position += len(items)


def _lines(blocks: Iterator[bytes]) -> Iterator[Items]:
    first_line = 1
    for block in whole_lines(blocks):
        lines = block.splitlines()
        if len(block) >= json_flat.FEWEST_CHARACTERS:
            sample = [_parse_line(line.decode()) for line in lines[: json_flat.SAMPLE_RECORDS]]
            if flat := json_flat.flat_records(block.decode(), sample, are_lines=True):
                yield range(first_line, first_line + len(flat[0])), flat[0]
                first_line, lines = first_line + len(flat[0]), lines[len(flat[0]) :]
        filled = [number for number, line in enumerate(lines, first_line) if line.strip(b" \t\x1a")]
        yield filled, [_parse_line(lines[number - first_line].decode()) for number in filled]
        first_line += len(lines)


def _parse_line(line: str) -> Any:
    try:
        return DECODER.decode(line)
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        message = f"The line is not valid JSON at character {error.colno}: {error.msg}. Write one whole record a line."
        return BadCell("", "invalid_json", message)


def _tables(sheet: str | None, batches: Iterator[Items], text: Text | None) -> Iterator[Table]:
    """A list's table, and then that of the sources inside its sites, which wait on disk."""
    if text:
        batches = ((lines, unwrapped(items) if isinstance(items, list) else items) for lines, items in batches)
    with tempfile.SpooledTemporaryFile(1 << 16) as nested:
        if sheet is None or fold(sheet) in ("site", "sites"):
            batches = _set_sources_aside(batches, nested, surely_sites=sheet is not None)
        yield _table(sheet, batches, text)
        deque(batches, 0)
        if nested.tell():
            yield _table(SOURCES, _numbered(_read_back(nested)), text, nested=True)


def _table(sheet: str | None, batches: Iterator[Items], text: Text | None, nested: bool = False) -> Table:
    records = Records()
    chunks = (chunk for lines, items in batches for chunk in records.chunks(lines, items, text.share if text else None))
    first = next(chunks, None)
    return Table(
        sheet, records.headers, None, chain([first] if first else [], chunks), text.notes if text else [], nested=nested
    )


def _set_sources_aside(batches: Iterator[Items], file: IO[bytes], surely_sites: bool) -> Iterator[Items]:
    for lines, items in batches:
        sites = [item for item in items if type(item) is dict] if isinstance(items, list) else []
        sources = []
        for name in [name for name in set().union(*sites) if fold(name) == SOURCES]:
            for site in sites:
                inner = site.get(name)
                # A user's or an event's sources are a list of keys, which stays.
                if type(inner) is list and any(type(source) is dict for source in inner):
                    key = _site_key(site)
                    sources += [_at_site(source, key) for source in site.pop(name)]
                elif surely_sites and not inner:
                    site.pop(name, None)
        if sources:
            try:
                pickle.dump(sources, file)
            except RecursionError:
                raise too_deep() from None
        yield lines, items


def _site_key(site: dict[str, Any]) -> Any:
    folded = {fold(name): value for name, value in site.items()}
    return folded.get("newkey") or folded.get("key") or folded.get("opsite.key")


def _at_site(source: Any, key: Any) -> Any:
    if type(source) is not dict:
        return source
    own = next((source.pop(name) for name in source if fold(name) == "site"), None)
    if own and key and own != key:
        return source | {"site": BadCell("", "two_sites", "The source stands in one site and names another. Keep one.")}
    return source | {"site": own or key}


def _read_back(file: IO[bytes]) -> Iterator[list[Any]]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
