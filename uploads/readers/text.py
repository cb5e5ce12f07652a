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
BLOCK_BYTES = 3 << 20
_CONTINUATION = re.compile(rb"[\x80-\xbf]{0,3}")

UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5"]
WESTERN_LEAD = 0.016
"""A lone accent fits several code pages, and Liège is likelier than Ličge. Each further kind of accent says more."""
_UTF8_IN_A_WORD = re.compile(rb"[A-Za-z]\xc3[\xa0-\xbf]|\xc3[\xa0-\xbf][a-z]|[a-z][\xc4\xc5][\x80-\xbf]")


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
                self._encoding = "utf-8"  # No later block can make it something else.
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
        from chardet import detect_all

        sample = _sample(block)
        # Other scripts have whole words that are not ASCII. Without any, the à of French is no Russian а.
        allowed = UNICODE + LATIN + (OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{3}", sample) else [])
        guesses = detect_all(sample, ignore_threshold=True, include_encodings=allowed, compat_names=False)
        lead = WESTERN_LEAD / max(1, sum(byte > 127 for byte in set(sample)))
        name = max(guesses, key=lambda guess: guess["confidence"] + lead * (guess["encoding"] == "cp1252"))["encoding"]
        if not name:
            raise Refused("unknown_encoding", f"The file is not text in an encoding that Assay can tell. {_REMEDY}")
        if name not in UNICODE and _UTF8_IN_A_WORD.search(sample):
            raise Refused("wrong_encoding", "The file is partly UTF-8 and partly not. Export it again as UTF-8.")
        if name != "utf-8":
            self.notes.append(_note(sample, name, guesses[0]["encoding"] or name))
        self._encoding = name
        return name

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
    """Only the lines that are not ASCII, as the others would drown a few foreign names. UTF-16 must stay whole."""
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in block[:2]:
        return block
    # A long line, as of JSON, is cut at commas, which are never half of a character.
    return b"\n".join(line for line in re.findall(rb"[^\r\n]{1,200}[^\r\n,]*", block) if not line.isascii())


def _note(sample: bytes, chosen: str, rival: str) -> Note:
    def words(encoding: str) -> str:
        found = re.findall(r"\w{0,20}[^\x00-\x7f]\w{0,20}", sample[:1000].decode(encoding, "ignore"))
        return ", ".join(list(dict.fromkeys(found))[:5])

    read = f"The file is not UTF-8, and was read as {chosen}."
    if chosen in UNICODE:
        return Note("info", "encoding", read)
    if words(chosen) == words(rival):
        return Note("info", "encoding", f"{read} If '{words(chosen)}' looks wrong: {_REMEDY}")
    doubt = f"It has too few accents to be sure. If '{words(chosen)}' should be '{words(rival)}' ({rival})"
    return Note("warning", "encoding", f"{read} {doubt}: {_REMEDY}")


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
