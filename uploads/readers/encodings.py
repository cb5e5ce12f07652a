"""Turns a text file's bytes into UTF-8. chardet names the encoding, and a close call is put to the sender."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

import polars as pl

from hub.errors import Refused
from hub.schema.encodings import ENCODINGS, known_encoding
from uploads.readers.tables import Note, ReadOptions

if TYPE_CHECKING:
    from chardet import DetectionDict

DETECTED = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *ENCODINGS]
WEIGHED_BYTES = 16_384
"""chardet's confidence rests on this many bytes."""
FEW_LETTERS = 5
LOW_CONFIDENCE = 0.045
"""Even a right answer scores far below 1, but one below this has recognised next to nothing."""
MAX_READINGS = 8
SHOWN_READINGS = 3
SHOWN_WORDS = 4

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding, in its mapping or as `encoding` in [location]."


class AmbiguousEncoding(Refused):
    def __init__(self, readings: dict[str, str]) -> None:
        self.readings = readings
        """By encoding, likeliest first: some words of the file as that encoding reads them."""
        shown = " or ".join(f"'{words}' ({name})" for name, words in islice(readings.items(), SHOWN_READINGS))
        super().__init__("ambiguous_encoding", f"The file is not UTF-8, and its text could be {shown}. {_REMEDY}")


def as_utf8(blocks: Iterator[bytes], options: ReadOptions, notes: list[Note]) -> Iterator[bytes]:
    """The blocks must end between two characters of UTF-8, which then passes without being decoded."""
    stated, is_first, has_utf8 = options.encoding, True, False
    if stated:
        known_encoding(stated)
    for block in blocks:
        # NUL is valid UTF-8, but at the start it is half of a letter in UTF-16.
        is_wide = is_first and (b"\0" in block[:2] or block.startswith(_UTF16_MARKS))
        # Some encodings, such as ISO-2022-JP, write their letters in the bytes of ASCII.
        only_looks_ascii = stated and block.isascii() and block.decode(stated, "replace") != block.decode()
        if is_wide or only_looks_ascii or not _is_utf8(block):
            break
        has_utf8, is_first = has_utf8 or not block.isascii(), False
        yield block
    else:
        return
    start = 0 if is_wide else _start_of_invalid_line(block)
    if stated and not has_utf8 and not block.startswith(_UTF16_MARKS):
        names = [stated]
    elif has_utf8 or not block[:start].isascii():
        names = ["utf-8"]  # It began as UTF-8, so what follows is damage.
    else:
        names = _likely_encodings(block[start:], options.usual_encoding)
    yield from _decoded(chain([block], blocks), names, None if stated else notes)


def _is_utf8(block: bytes) -> bool:
    try:
        pl.Series([block]).cast(pl.String)
    except pl.exceptions.ComputeError:
        return False
    return True


def _start_of_invalid_line(block: bytes) -> int:
    try:
        block.decode()
    except UnicodeDecodeError as error:
        return max(block.rfind(mark, 0, error.start) for mark in b"\r\n") + 1
    return 0


def _likely_encodings(data: bytes, usual: str | None) -> list[str]:
    """chardet's best answer, and those close to it. The location's usual encoding settles a close call."""
    from chardet import detect_all

    answers = detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data),
        include_encodings=DETECTED,
        compat_names=False,
        no_match_encoding=None,
    )
    if not (first := answers[0]["encoding"]):
        raise Refused("unknown_encoding", f"The file is not text in an encoding that Assay can tell. {_REMEDY}")
    if first.startswith("utf"):
        return [first]
    close = _close_answers(data, answers)
    if not usual:
        return close
    is_close_call = len({data.decode(name, "replace") for name in close}) > 1
    return [usual] if is_close_call else [*close, usual]


def _close_answers(data: bytes, answers: "list[DetectionDict]") -> list[str]:
    """The encodings whose confidence comes near the best one's. The numbers were chosen on generated files."""
    # chardet's East Asian models give any column of digits a low score, which then tops a right Western answer.
    ranked = {
        str(answer["encoding"]): answer["confidence"]
        for answer in answers
        if answer["confidence"] >= LOW_CONFIDENCE or answer["language"] not in ("zh", "ja", "ko")
    }
    best, confidence = next(iter(ranked.items()), ("ascii", 0.0))
    letters = sum(byte > 127 for byte in data[:WEIGHED_BYTES])
    is_western = data.decode(best, "replace") == data.decode("cp1252", "replace")
    if not ranked or letters <= FEW_LETTERS or (confidence < LOW_CONFIDENCE and not is_western):
        return [*(ranked | dict.fromkeys(str(answer["encoding"]) for answer in answers))]
    # The fewer letters there are, the clearer the lead must be. Western text, by far the most common, needs less.
    share = min(0.93, 1 - 11 / letters**2) if is_western else min(0.97, 1 - 100 / letters**2)
    # chardet underrates Western text in several languages, such as Liège beside Køge, so that is asked sooner.
    return [name for name, own in ranked.items() if own >= confidence * min(share, 0.65 if name == "cp1252" else 1)]


def _decoded(blocks: Iterable[bytes], names: list[str], notes: list[Note] | None) -> Iterator[bytes]:
    """Every block is read in each of these encodings, because two of them may first differ late in the file."""
    decoders = {name: codecs.getincrementaldecoder(name)() for name in names}
    for block in chain(blocks, [b""]):
        texts: dict[str, str] = {}
        for name, decoder in decoders.items():
            with suppress(UnicodeError):
                texts.setdefault(name, decoder.decode(block, final=not block))
        if not texts:
            raise _undecodable(block, next(iter(decoders)))
        decoders = {name: decoders[name] for name in texts}
        name, text = next(iter(texts.items()))
        if any(other != text for other in texts.values()):
            raise AmbiguousEncoding(_telling_words(texts))
        if notes is not None and name != "utf-8":
            check = (
                "" if name.startswith("utf") else f" If '{_telling_words({name: text})[name]}' looks wrong: {_REMEDY}"
            )
            notes.append(Note("info", "encoding", f"The file is not UTF-8, and was read as {name}.{check}"))
            notes = None
        if text:
            yield text.encode(errors="replace")


def _telling_words(texts: dict[str, str]) -> dict[str, str]:
    """For each different reading, its first words that are not ASCII and that some other reading lacks."""
    first_names = {text: name for name, text in reversed(texts.items())}
    words = {
        name: dict.fromkeys(word[:40] for word in re.split(r'[\0-\x20,;|"]+', text) if not word.isascii())
        for name, text in islice(
            ((name, text) for name, text in texts.items() if first_names[text] == name), MAX_READINGS
        )
    }
    shown = {}
    for name, own in words.items():
        # Words that few other readings have tell this one best.
        ranked = sorted(own, key=lambda word: sum(word in other for other in words.values()))
        shown[name] = ", ".join(word for word in own if word in ranked[:SHOWN_WORDS])
    return shown


def _undecodable(block: bytes, name: str) -> Refused:
    if not block:
        return Refused("damaged_file", "The file is cut off within a character. Send it again.")
    text = block.decode(name, "replace")
    at = text.find("\ufffd")
    return Refused(
        "wrong_encoding", f"The file is not valid {name} near {text[max(0, at - 20) : at + 20]!r}. {_REMEDY}"
    )
