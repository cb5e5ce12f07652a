"""Takes out of a value what two writers of it would differ in."""

import polars as pl

from hub.schema.fields import Kind

_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ς": "σ"}
_LEGAL_FORMS = (
    "ab|ag|aps|as|asbl|bv|bvba|co|company|corp|corporation|cv|cvba|gmbh|inc|incorporated|kg|limited|llc|llp|lp|ltd"
    "|ltda|nv|oy|plc|pte|pty|sa|sarl|sas|se|sl|spa|sprl|srl|vzw"
)
_STREET_WORDS = {
    "avenue": "ave",
    "av": "ave",
    "boulevard": "blvd",
    "drive": "dr",
    "lane": "ln",
    "place": "pl",
    "road": "rd",
    "square": "sq",
    "street": "st",
    "suite": "ste",
    "apartment": "apt",
    "north": "n",
    "east": "e",
    "south": "s",
    "west": "w",
    **{"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"},
    **{"sixth": "6th", "seventh": "7th", "eighth": "8th", "ninth": "9th", "tenth": "10th"},
}
# As numbers, so that a father and his son differ as "Depot 1" and "Depot 2" do.
_GENERATIONS = {"sr|senior": "1", "jr|junior|ii": "2", "iii": "3"}
_PLACEHOLDERS = ["", "-", "?", "n/a", "n a", "none", "null", "unknown", "tbd"]


def exactly(value: pl.Expr, kind: Kind) -> pl.Expr:
    """Without case, accents, spacing and punctuation, where the kind gives them no meaning. Blank is null."""
    return _without(_plain(value, kind), [""])


def loosely(value: pl.Expr, kind: Kind) -> pl.Expr:
    """Also without titles, legal forms, dialling prefixes and words that stand for no value."""
    value = _plain(value.str.head(200), kind)
    if kind == "person_name":
        value = value.str.replace(r"^(?:(?:mr|mrs|ms|miss|dr|prof|mme|mlle|herr|frau) )+", "")
        for words, number in _GENERATIONS.items():
            value = value.str.replace(f" (?:{words})$", number)
    elif kind == "organisation":
        value = value.str.replace_all(r"\b(?:the|and) | (?:the|and)\b", "").str.replace(
            f"(?: (?:{_LEGAL_FORMS}))+$", ""
        )
    elif kind == "address":
        spaced = pl.lit(" ") + value.str.replace_all(" ", "  ", literal=True) + " "
        shortened = spaced.str.replace_many({f" {word} ": f" {short} " for word, short in _STREET_WORDS.items()})
        value = shortened.str.replace_all("  ", " ", literal=True).str.strip_chars()
    elif kind == "phone":
        value = value.str.tail(8)
    elif kind in ("date", "datetime"):
        value = value.str.replace_all("[-/.]", "").str.head(8)
    return _without(value, _PLACEHOLDERS)


def _plain(value: pl.Expr, kind: Kind) -> pl.Expr:
    if kind in ("integer", "decimal", "latitude", "longitude", "date", "datetime"):
        return value
    if kind in ("boolean", "code", "reference", "country", "time_zone"):
        return value
    if kind == "email":
        return value.str.to_lowercase()
    if kind == "phone":
        return value.str.replace_all(r"\D", "").str.strip_chars_start("0")
    value = value.str.normalize("NFKD").str.to_lowercase().str.replace_many(_LETTERS)
    if kind in ("identifier", "postcode"):
        return value.str.replace_all(r"[^\p{L}\p{N}]", "")
    # Marks of other scripts than Latin, Greek and Cyrillic tell words apart, and stay.
    value = value.str.replace_all(r"[\u0300-\u036f'’]", "").str.replace_all(r"\b(\p{L})\.(\p{L})\b\.?", "${1}${2}")
    return value.str.replace_all(r"[^\p{L}\p{N}\p{M}]{2,}|[^\p{L}\p{N}\p{M} ]", " ").str.strip_chars()


def _without(value: pl.Expr, blanks: list[str]) -> pl.Expr:
    return value.replace(blanks, None)
