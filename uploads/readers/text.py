"""A text file, gzipped or not and in any encoding, as blocks of UTF-8."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedReader

from django.conf import settings

from hub.errors import Refused
from uploads.readers.encodings import as_utf8
from uploads.readers.limits import check_row_size, check_unpacked
from uploads.readers.tables import Note, ReadOptions

GZIP = b"\x1f\x8b"
BLOCK_BYTES = 3 << 20
_CONTINUATION = re.compile(rb"[\x80-\xbf]{0,3}")


class Text:
    def __init__(self, file: BufferedReader, size: int, options: ReadOptions) -> None:
        self.notes: list[Note] = []
        self._file = file
        self._size = size
        self._options = options

    @property
    def share(self) -> float:
        return min(1.0, self._file.tell() / self._size)

    def blocks(self) -> Iterator[bytes]:
        """Whole characters, without a byte-order mark. Each call starts again at the top of the file."""
        self.notes[:] = [note for note in self.notes if note.code != "encoding"]
        for number, block in enumerate(as_utf8(self._unpacked(), self._options, self.notes)):
            yield block.removeprefix(codecs.BOM_UTF8) if number == 0 else block

    def _unpacked(self) -> Iterator[bytes]:
        self._file.seek(0)
        is_gzip = self._file.read(2) == GZIP
        self._file.seek(0)
        stream = gzip.GzipFile(fileobj=self._file) if is_gzip else self._file
        try:
            while block := stream.read(BLOCK_BYTES):
                # Ending between two characters of UTF-8 lets the block pass undecoded.
                block += stream.read(len(_CONTINUATION.match(stream.peek(3))[0]))  # type: ignore[index]
                if is_gzip:
                    check_unpacked(stream.tell(), settings.ASSAY_MAX_GZIP_BYTES)
                yield block
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise Refused("damaged_file", "The gzip file is damaged or cut off. Send it again.") from None


def whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The same text, cut only at line ends. The last line gets one if it has none."""
    rest = b""
    for block in blocks:
        # A CR in the last place may be half of a CRLF.
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield rest + memoryview(block)[:end]
        rest = block[end:] if end else rest + block
        check_row_size(len(rest))
    if rest:
        yield rest + b"\n"
