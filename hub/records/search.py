"""Compares text as people do: without regard to accents and letter case.

It needs no extension of PostgreSQL and no index. What someone types becomes a pattern in which each letter stands
for all its forms, so the stored text is read once and is not converted.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db.models import F, Q

from hub.db.expressions import Sql, holds
from hub.errors import Refused

MOST_WORDS = 20
"""PostgreSQL keeps 32 compiled patterns. With more, it would compile each again for every row."""
LONGEST = 300

_ACCENT = "[\u0300-\u036f]"
_STROKED = {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
_PLAIN = str.maketrans(_STROKED | {"æ": "ae", "œ": "oe", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
"""What Unicode does not take apart into a plain letter and an accent."""
_COMMON_ACCENTS = "\u0301\u0300\u0308\u0302\u0303\u0327\u030c\u030a\u0328\u0307\u0304\u0306\u030b\u0326"
_TEXTS = '$.* ? (@.type() == "string")'
"""The JSON path of an object's texts. It leaves out the names, and the ids of references."""


def as_stored(text: str) -> str:
    if "\0" in text:
        raise Refused("bad_text", "No stored value holds a NUL character. Remove it.")
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """`École` becomes `ecole`, and `Straße` becomes `strasse`."""
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def words_of(search: str) -> list[str]:
    words = list(dict.fromkeys(as_stored(search).split()))
    if len(words) > MOST_WORDS:
        raise Refused("long_search", f"A search takes at most {MOST_WORDS} words. Leave some out.")
    return words


def contains(text: Any, part: str) -> Q:
    return holds("{0} ~ {1}", text, _pattern(part))


def reads_as(text: Any, whole: str) -> Q:
    return holds("{0} = {1}", text, whole) if len(whole) > LONGEST else holds("{0} ~ {1}", text, f"^{_pattern(whole)}$")


def all_text(columns: Sequence[Any], json: Any) -> Sql:
    """The columns, and the texts in a JSON object, as one text."""
    texts = Sql("CASE WHEN {0} <> '{}' THEN jsonb_path_query_array({0}, {1}::jsonpath) END", json, _TEXTS)
    return spaced([*columns, texts])


def spaced(texts: Sequence[Any]) -> Sql:
    places = ", ".join(f"{{{place}}}" for place in range(len(texts)))
    return Sql(f"concat_ws(' ', {places})", *texts)


def has_words(search: str, columns: Sequence[F], json_column: str) -> Q:
    """Each word is somewhere in the columns, or in the texts of a JSON column."""
    return Q(*(contains(all_text(columns, F(json_column)), word) for word in words_of(search)))


def alphabetical(text: Any) -> Sql:
    """For sorting: puts `école` between `eclair` and `Ede`, whatever the database's locale. ASCII is the quick case."""
    return Sql(
        'CASE WHEN octet_length({0}) = length({0}) THEN lower({0} COLLATE "C")'
        ' ELSE translate(normalize(lower({0} COLLATE "default"), NFD), {1}, {2}) COLLATE "C" END',
        text,
        "".join(_STROKED) + _COMMON_ACCENTS,
        "".join(_STROKED.values()),
    )


def _pattern(text: str) -> str:
    if len(text) > LONGEST:
        raise Refused("long_search", f"A text to look for has at most {LONGEST} characters. Give a part of it.")
    return "".join(map(_any_form, re.findall(r"ss|ae|oe|.", folded(text), re.DOTALL)))


def _any_form(letters: str) -> str:
    forms = _forms().get(letters, "")
    if len(letters) == 2:
        return f"(?:{_any_form(letters[0])}{_any_form(letters[1])}|[{forms}])"
    if letters in '"\\':
        return rf"\\?\{letters}"  # In JSON, a backslash stands before these two.
    return f"[{re.escape(letters + forms)}]"


@cache
def _forms() -> dict[str, str]:
    """For `e`: `EÈÉÊËèéêë` and so on."""
    forms: dict[str, str] = defaultdict(str)
    for letter in map(chr, (*range(0x2E00), *range(0xA640, 0xAC00), *range(0xFF00, 0xFF60))):
        if (plain := folded(letter)) != letter:
            forms[plain] += letter
    return dict(forms)
