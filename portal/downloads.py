"""Files on their way out, by REST and in the browser."""

import re
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from hub.errors import Unavailable
from portal.db.pool import release_connection

CSV = "text/csv"
JSON_LINES = "application/jsonl"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
BYTES = "application/octet-stream"

MEDIA_TYPES = {"csv": CSV, "jsonl": JSON_LINES, "xlsx": WORKBOOK, "parquet": "application/vnd.apache.parquet"}

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f"*/:<>?\\|\u202a-\u202e\u2066-\u2069]')
_BLOCK_BYTES = 256 * 1024

TURN_SECONDS = 20
_turns = threading.BoundedSemaphore(settings.ASSAY_WEB_CONNECTIONS // 2)
"""Bounds the database connections and the temporary space that exports take."""


def download(chunks: Generator[bytes], name: str) -> StreamingHttpResponse:
    """Write it all to a temporary file, then send it with its length.

    Without a length, a proxy that speaks HTTP/1.0, as nginx does by default, takes a broken download for a whole one.
    """
    stream = _spooled(chunks)
    length = next(stream)
    return _attach(StreamingHttpResponse(stream, headers={"Content-Length": length}), name, _media_type(name))


def download_written(write: Callable[[IO[bytes]], object], name: str) -> StreamingHttpResponse:
    """For a workbook, which is a zip file and can only be sent once it is whole."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    write(file)
    file.seek(0)
    return download_stored(file, name, _media_type(name))


def download_stored(file: IO[bytes], name: str, media_type: str = BYTES) -> StreamingHttpResponse:
    """The default media type keeps a browser from running what a user uploaded."""
    release_connection()
    response = FileResponse(file)
    response.block_size = _BLOCK_BYTES
    return _attach(response, name, media_type)


def safe_name(name: str) -> str:
    """Without folders, control characters, or marks that reverse the direction of text."""
    return _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1])[-150:].strip(". ") or "file"


def _media_type(name: str) -> str:
    return MEDIA_TYPES[PurePosixPath(name).suffix.removeprefix(".")]


def _attach(response: StreamingHttpResponse, name: str, media_type: str) -> StreamingHttpResponse:
    response["Content-Type"] = media_type
    response["Content-Disposition"] = content_disposition_header(True, safe_name(name)) or ""
    response["Cache-Control"] = "private, no-store"
    return response


def _spooled(chunks: Generator[bytes]) -> Generator[Any]:
    """Yields the length, then the content.

    Closing the response closes this generator, which lets another download start.
    """
    release_connection()
    if not _turns.acquire(timeout=TURN_SECONDS):
        raise Unavailable("busy", "Too many downloads are under way. Try again in a moment.")
    try:
        with TemporaryFile() as file:
            with closing(chunks):
                file.writelines(chunks)
            release_connection()
            yield file.tell()
            file.seek(0)
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
    finally:
        _turns.release()
