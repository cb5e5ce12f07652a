"""The name of a text encoding, as a location, a mapping or a sender states it."""

from typing import Annotated

from pydantic import AfterValidator

from hub.errors import Refused

ENCODINGS = {
    "cp1252": "Western European, Windows",
    "iso8859-15": "Western European, ISO",
    "cp850": "Western European, DOS",
    "mac-roman": "Western European, Mac",
    "cp1250": "Central European, Windows",
    "iso8859-2": "Central European, ISO",
    "cp852": "Central European, DOS",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp1251": "Cyrillic, Windows",
    "koi8-r": "Cyrillic, KOI8",
    "koi8-u": "Cyrillic, Ukrainian KOI8",
    "iso8859-5": "Cyrillic, ISO",
    "mac-cyrillic": "Cyrillic, Mac",
    "cp866": "Cyrillic, DOS",
    "cp1253": "Greek, Windows",
    "iso8859-7": "Greek, ISO",
    "cp1255": "Hebrew",
    "cp1256": "Arabic, Windows",
    "iso8859-6": "Arabic, ISO",
    "cp874": "Thai",
    "cp932": "Japanese, Shift JIS",
    "euc_jis_2004": "Japanese, EUC",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "big5hkscs": "Chinese, traditional",
}
"""Besides Unicode, those that Assay recognises by itself and offers in the browser. Any other can be named."""


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # Also fails for codecs such as zip, which are no text encodings.
    except (LookupError, ValueError):
        raise Refused("unknown_encoding", f"{name!r} is no known encoding, such as utf-8 or cp1252") from None
    return name


def _validated(name: str) -> str:
    try:
        return known_encoding(name)
    except Refused as refusal:
        raise ValueError(refusal.message) from None


Encoding = Annotated[str, AfterValidator(_validated)]
