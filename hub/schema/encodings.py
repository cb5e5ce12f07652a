"""The name of a text encoding, as a location, a mapping or a sender states it."""

from typing import Annotated

from pydantic import AfterValidator

from hub.errors import Refused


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
