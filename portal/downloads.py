"""Files on their way out, by REST and in the browser."""

import re
import threading
from collections.abc import Callable, Generator
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from hub.errors import Unavailable
from portal.db.pool import release_connection

CSV = "text/csv"
JSON_LINES = "application/jsonl"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
BYTES = "application/octet-stream"

MEDIA_TYPES = {"csv": CSV, "jsonl": JSON_LINES, "xlsx": WORKBOOK}

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f"*/:<>?\\|\u202a-\u202e\u2066-\u2069]')
_BLOCK_BYTES = 256 * 1024

TURN_SECONDS = 20
_streams = threading.BoundedSemaphore(settings.ASSAY_WEB_CONNECTIONS // 2)
"""A stream keeps a connection for as long as its client takes, so slow clients get only half of them."""


def download(chunks: Generator[bytes], name: str) -> StreamingHttpResponse:
    """Stream what Assay writes. The first chunk is made now, while a refusal can still be the answer."""
    stream = _started(chunks)
    next(stream)
    return _attach(StreamingHttpResponse(stream), name, _media_type(name))


def download_written(write: Callable[[IO[bytes]], object], name: str) -> StreamingHttpResponse:
    """For a workbook, which is a zip file and can only be sent once it is whole."""
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    write(file)
    file.seek(0)
    return download_stored(file, name, _media_type(name))


def download_stored(file: IO[bytes], name: str, media_type: str = BYTES) -> StreamingHttpResponse:
    """By default as mere bytes: a browser must not run what a user uploaded."""
    release_connection()
    response = FileResponse(file)
    response.block_size = _BLOCK_BYTES
    return _attach(response, name, media_type)


def safe_name(name: str) -> str:
    """Without folders, control characters, or marks that turn the text round."""
    return _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1])[-150:].strip(". ") or "file"


def _media_type(name: str) -> str:
    return MEDIA_TYPES[PurePosixPath(name).suffix.removeprefix(".")]


def _attach(response: StreamingHttpResponse, name: str, media_type: str) -> StreamingHttpResponse:
    response["Content-Type"] = media_type
    response["Content-Disposition"] = content_disposition_header(True, safe_name(name)) or ""
    response["Cache-Control"] = "private, no-store"
    return response


def _started(chunks: Generator[bytes]) -> Generator[bytes]:
    release_connection()
    if not _streams.acquire(timeout=TURN_SECONDS):
        raise Unavailable("busy", "Too many downloads are under way. Try again in a moment.")
    try:
        first = next(chunks, b"")
        yield b""
        yield first
        yield from chunks
    finally:
        # A client may leave at any moment. Closing the writer ends its transaction.
        chunks.close()
        _streams.release()
