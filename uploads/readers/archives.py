"""A zip archive of files. Each is unpacked in turn, and its tables count as sheets of the archive."""

import errno
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile

from django.conf import settings

from hub.errors import Refused, TooLarge
from uploads.readers.limits import check_unpacked
from uploads.readers.tables import Chunk, ReadOptions, Table

MAX_FILES = 100
ENCRYPTED = 0x1

_TABLE_FILE = re.compile(r"(?i)[^.]*|.*\.([ctp]sv|txt|tab|dat|\w*jsonl?|xml|html?|xls[xmb]?|ods|parquet)")
_DOCUMENTATION = re.compile(r"(?i)(read_?me|licen[cs]e|copying|lisez_?moi|leesmij|liesmich)\b")
_LEFT_BY_A_SYSTEM = re.compile(r"(^|/)(__MACOSX/|\.[^/]|~\$|Thumbs\.db$|desktop\.ini$)")

Reader = Callable[[Path, str, ReadOptions], Iterator[Table]]


def is_plain_archive(path: Path, name: str) -> bool:
    """Workbooks and other documents are zip archives too."""
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return False
        with _refusing_damage(name), zipfile.ZipFile(file) as archive:
            parts = archive.namelist()
            is_open_sheet = False
            if "mimetype" in parts:
                with archive.open("mimetype") as stated:
                    is_open_sheet = b"spreadsheet" in stated.read(100)
    if is_open_sheet or any(part.lower().endswith(("workbook.xml.rels", "workbook.bin.rels")) for part in parts):
        return False
    if "mimetype" in parts or "[Content_Types].xml" in parts:
        what = "a Word document" if "word/document.xml" in parts else "a document, and no workbook"
        raise Refused("wrong_format", f"'{name}' is {what}. Send the table itself, as .xlsx, CSV or JSON.")
    return True


def read_archive(path: Path, name: str, options: ReadOptions, read_file: Reader) -> Iterator[Table]:
    with zipfile.ZipFile(path) as archive:
        files = [file for file in archive.infolist() if not file.is_dir()]
        files = [file for file in files if not _LEFT_BY_A_SYSTEM.search(file.filename.removeprefix("./"))]
        tables = [file for file in files if _may_be_table(PurePosixPath(file.filename).name)]
        _check(name, tables)
        for file in tables:
            member = "".join(filter(str.isprintable, file.filename))
            with NamedTemporaryFile() as unpacked:
                with _refusing_damage(name), archive.open(file) as packed:
                    shutil.copyfileobj(packed, unpacked)
                unpacked.flush()
                yield from _tables_of(Path(unpacked.name), member, options, read_file)
        for file in [file for file in files if file not in tables][:MAX_FILES]:
            member = "".join(filter(str.isprintable, file.filename))
            yield Table(member, [], None, iter(()), member=member)


def _may_be_table(name: str) -> bool:
    return bool(_TABLE_FILE.fullmatch(name)) and not _DOCUMENTATION.match(name)


def _check(name: str, tables: list[zipfile.ZipInfo]) -> None:
    if not tables:
        raise Refused("wrong_format", f"The zip archive '{name}' holds no file of a kind that Assay reads.")
    if len(tables) > MAX_FILES:
        raise TooLarge("too_many_files", f"'{name}' holds {len(tables):,} files, and the limit is {MAX_FILES}.")
    if any(file.flag_bits & ENCRYPTED for file in tables):
        raise Refused("password_protected", f"'{name}' is password-protected. Send it without the password.")
    # zipfile never unpacks more than a file's stated size.
    limit = min(settings.ASSAY_MAX_UPLOAD_BYTES, settings.ASSAY_MAX_GZIP_BYTES)
    check_unpacked(sum(file.file_size for file in tables), limit)


def _tables_of(path: Path, member: str, options: ReadOptions, read_file: Reader) -> Iterator[Table]:
    own_name = PurePosixPath(member).name
    named = Table(member, [], None, iter(()), member=member)
    header_rows = dict(options.header_rows)
    for sheet, line in options.header_rows.items():
        if sheet and named.is_called(sheet):
            header_rows[None] = line
    with _naming(member):
        for table in read_file(path, own_name, replace(options, header_rows=header_rows)):
            yield replace(table, sheet=table.sheet or member, member=member, chunks=_named(table.chunks, member))


def _named(chunks: Iterator[Chunk], member: str) -> Iterator[Chunk]:
    with _naming(member):
        yield from chunks


@contextmanager
def _naming(member: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        refusal.message = f"In '{member}': {refusal.message}"
        raise


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # Such as a full disk. A damaged archive makes zipfile seek before its start.
        message = f"'{name}' is damaged, cut off or packed by an unknown method. Save it again, and send that."
        raise Refused("damaged_file", message) from error
