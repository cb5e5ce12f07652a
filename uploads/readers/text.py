"""A text file, gzipped or not and in any encoding, as blocks of UTF-8."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedReader

import polars as pl
from django.conf import settings

from hub.errors import Refused
from uploads.readers.limits import check_row_size, check_unpacked
from uploads.readers.tables import Note

GZIP = b"\x1f\x8b"
BLOCK_BYTES = 4 << 20
SAMPLE_BYTES = 1 << 16
_CONTINUATION = re.compile(rb"[\x80-\xbf]{0,3}")

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1250", "cp1251", "cp1253"]
HEAD_START = {"utf_8": 1.0, "cp1252": 0.05}
"""A few accents fit several code pages equally well, and the library would then take Liège for Ličge."""


class Text:
    def __init__(self, file: BufferedReader, size: int, encoding: str | None) -> None:
        self.notes: list[Note] = []
        self._file = file
        self._size = size
        self._encoding = encoding

    @property
    def share(self) -> float:
        return min(1.0, self._file.tell() / self._size)

    def blocks(self) -> Iterator[bytes]:
        """Whole characters, without a byte-order mark."""
        decoder = _decoder(self._encoding) if self._encoding else None
        for number, block in enumerate(self._unpacked()):
            # NUL is valid UTF-8, but at the start it is half of a letter in UTF-16.
            if decoder is None and not (_is_utf8(block) and (number or b"\0" not in block[:2])):
                decoder = _decoder(self._encoding or self._choose_encoding(block))
            if decoder is not None:
                block = self._decode(decoder, block).encode(errors="replace")
            elif not block.isascii():
                self._encoding = "utf_8"  # No later block can make it something else.
            yield block.removeprefix(codecs.BOM_UTF8) if number == 0 else block
        if decoder is not None:
            self._decode(decoder, b"")

    def _unpacked(self) -> Iterator[bytes]:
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

    def _choose_encoding(self, block: bytes) -> str:
        from charset_normalizer import from_bytes

        sample = _sample(block)
        matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=0.5, preemptive_behaviour=False)
        if not matches:
            raise Refused("unknown_encoding", f"The file is not text in an encoding that Assay can tell. {_REMEDY}")
        oddness = {
            name: match.chaos - HEAD_START.get(name, 0) for match in matches for name in match.could_be_from_charset
        }
        self._encoding = min(oddness, key=oddness.__getitem__)
        if self._encoding in ("cp1252", "cp1250") and re.search(rb"\xc3[\xa0-\xbf]", sample):
            raise Refused("wrong_encoding", "The file is partly UTF-8 and partly not. Export it again as UTF-8.")
        if self._encoding != "utf_8":
            word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", sample.decode(self._encoding))
            doubt = f" If '{word[0]}' looks wrong: {_REMEDY}" if word and self._encoding.startswith("cp") else ""
            name = codecs.lookup(self._encoding).name
            self.notes.append(Note("info", "encoding", f"The file is not UTF-8, and was read as {name}.{doubt}"))
        return self._encoding

    def _decode(self, decoder: codecs.IncrementalDecoder, block: bytes) -> str:
        try:
            return decoder.decode(block, final=not block)
        except UnicodeError as error:
            if not block:
                raise Refused("damaged_file", "The file is cut off within a character. Send it again.") from None
            near = ""
            if isinstance(error, UnicodeDecodeError):
                near = f" near {error.object[max(0, error.start - 20) : error.end + 20].decode(errors='replace')!r}"
            raise Refused("wrong_encoding", f"The file is not valid {self._encoding}{near}. {_REMEDY}") from None


_REMEDY = "Save it as UTF-8, or state its `encoding` in a mapping."


def _is_utf8(block: bytes) -> bool:
    try:
        pl.Series([block]).cast(pl.String)
    except pl.exceptions.ComputeError:
        return False
    return True


def _sample(block: bytes) -> bytes:
    """Whole lines from just before the first unusual byte. Even offsets keep UTF-16 whole too."""
    unusual = re.search(rb"\A.?\x00|[\x80-\xff]", block, re.DOTALL)
    assert unusual
    start = max(0, unusual.start() - 64) // 2 * 2
    sample = block[start : start + SAMPLE_BYTES]
    end = max(sample.rfind(b"\n"), sample.rfind(b"\r"), sample.rfind(b","))
    return sample[: end + end % 2] if end > unusual.start() - start else sample


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # Fails for codecs such as zip, which are no text encodings.
    except (LookupError, ValueError):
        raise Refused("unknown_encoding", f"'{encoding}' is no encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.getincrementaldecoder(encoding)()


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
