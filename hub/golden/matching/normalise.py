"""Normalises values for comparison, by removing what two people would write differently."""

import polars as pl

from hub.schema.fields import Kind

_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ς": "σ"}
_LEGAL_FORMS = (
    "aktiengesellschaft|asbl|berhad|bhd|bv|bvba|corp|corporation|cvba|gmbh|inc|incorporated|limited|llc|llp|ltd|ltda"
    "|mbh|nv|ohg|oyj|plc|pte|pty|pvt|sarl|sdn|sprl|srl|sro|vof|vzw|ооо|оао|зао|пао|ао|тов|αε|επε|ικε"
)
# Elsewhere in a name these are words or initials: "Spa Hotel", "AB InBev".
_LEGAL_ENDINGS = "ab|ag|aps|as|asa|co|company|cv|ev|kft|kg|kk|lp|oy|sa|sas|se|sl|spa|sp z oo|sp zoo|ug"
_UNSPACED_LEGAL_FORMS = (
    r"株式[会會]社|有限会社|合同会社|(?:股份)?有限(?:[责責]任)?公司"
    r"|주식회사|유한회사|[(（][株有주][)）]|[㈱㈲㈜]"
)
# A firm may write its form in another language of its country (NV and SA), so those are one family.
_LEGAL_FAMILIES = (
    "corp|corporation|inc|incorporated|limited|llc|ltd|plc",
    "ag|aktiengesellschaft|gmbh|kg|mbh",
    "bv|bvba|nv|sa|sarl|sas|sl|spa|sprl|srl",
    "ab|aps|as|asa|oy|oyj",
)
_STREET_WORDS = {
    **{"avenue": "ave", "av": "ave", "avenida": "ave", "boulevard": "blvd", "bd": "blvd", "drive": "dr", "lane": "ln"},
    **{"place": "pl", "road": "rd", "square": "sq", "street": "st", "saint": "st", "highway": "hwy", "court": "ct"},
    **{"parkway": "pkwy", "terrace": "ter", "crescent": "cres", "suite": "ste", "apartment": "apt", "floor": "fl"},
    **{"north": "n", "east": "e", "south": "s", "west": "w"},
    **{"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"},
    **{"sixth": "6th", "seventh": "7th", "eighth": "8th", "ninth": "9th", "tenth": "10th"},
}
_ROMAN = "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi xxii xxiii xxiv xxv"
_SPELLED = "one two three four five six seven eight nine ten"
# German and Dutch, in which a series of companies is commonly told apart by a first word alone.
_ORDINALS = (
    "erste zweite dritte vierte funfte sechste siebte achte neunte zehnte",
    "eerste tweede derde vierde vijfde zesde zevende achtste negende tiende",
)
_NAME_WORDS = {
    **{word: str(number) for words in _ORDINALS for number, word in enumerate(words.split(), 1)},
    **{word: str(number) for number, word in enumerate(_ROMAN.split(), 2) if len(word) > 1},
    **{word: str(number) for number, word in enumerate(_SPELLED.split(), 1)},
    **{word: short for word, short in _STREET_WORDS.items() if short[0].isdigit()},
    **{"saint": "st", "street": "st", "avenue": "ave", "road": "rd", "centre": "center", "mount": "mt"},
}
# As numbers, so that a father and his son differ as "Depot 1" and "Depot 2" do.
_GENERATIONS = {"sr|senior": "1", "jr|junior|ii": "2", "iii": "3"}
_NO_VALUE = (
    "n ?a|n ?v ?t|k ?a|nil|none|null|nan|empty|blank|missing|unknown|undefined|tb[acd]|not ?(?:available|applicable"
    "|known|provided|specified)|no ?(?:name|value|data)|onbekend|unbekannt|inconnue?|desconocido|x{3,}"
)
_NO_MAILBOX = "na|none|null|unknown|nobody|dummy|x{2,}|no[-_.]?(?:e-?)?mail|(?:do[-_.]?)?not?[-_.]?reply"
_REPEATED_DIGIT = "|".join(f"{digit}{{6,}}" for digit in range(10))
_PLACEHOLDERS: dict[Kind, str] = {
    # "na" and "ka" are not listed here, because Na and Ka are real names.
    "person_name": "n a|none|null|unknown|tbd|onbekend|unbekannt|inconnue?|x{3,}",
    "email": f"{_NO_VALUE}|n/a|\\W*|(?:{_NO_MAILBOX})@.*",
    "phone": f"\\d{{0,4}}|\\d{{0,3}}(?:{_REPEATED_DIGIT}|1234567(?:8|89|890)?)",
    "identifier": f"{_NO_VALUE}|[a-z]{{0,2}}0+|{_REPEATED_DIGIT}",
    "postcode": f"{_NO_VALUE}|0+",
}
_CODES = ("identifier", "postcode")
_AS_STORED = (
    *("integer", "decimal", "latitude", "longitude", "date", "datetime"),
    *("boolean", "code", "reference", "country", "time_zone"),
)


def exactly(value: pl.Expr, kind: Kind) -> pl.Expr:
    """Without case, accents, spacing and punctuation, where the kind gives them no meaning.

    A blank is null, and so is what people type where they have no value, such as "n/a" or 0000000000.
    """
    if kind in _AS_STORED:
        return value.replace("", None)
    return _plain(value, kind).str.replace(f"^(?:{_PLACEHOLDERS.get(kind, _NO_VALUE)})$", "").replace("", None)


def loosely(value: pl.Expr, kind: Kind) -> pl.Expr:
    """Also without titles, legal forms and dialling prefixes, and with one spelling for common words."""
    value = value.str.head(300)
    if kind == "organisation":
        value = value.str.replace_all(f"{_UNSPACED_LEGAL_FORMS}|(?i)&amp;?", " ")
    value = exactly(value, kind)
    if kind == "person_name":
        value = value.str.replace(r"^(?:(?:mr|mrs|ms|miss|dr|prof|mme|mlle|herr|frau) )+", "")
        for words, number in _GENERATIONS.items():
            value = value.str.replace(f" (?:{words})$", number)
    elif kind == "organisation":
        value = _without_legal_form(_respelled(value, _NAME_WORDS))
    elif kind in ("title", "text"):
        value = _respelled(value, _NAME_WORDS)
    elif kind == "address":
        value = _respelled(value, _STREET_WORDS)
    elif kind == "phone":
        value = value.str.tail(8)
    elif kind in ("date", "datetime"):
        value = value.str.replace_all("[-/.]", "").str.head(8).str.replace(r"^\D*$", "")
    return value.replace("", None)


def legal_family(name: pl.Expr) -> pl.Expr:
    """A number for the part of the world that a firm's closing legal form is from; null if it has none."""
    form = name.str.to_lowercase().str.replace_all(".", "", literal=True).str.extract(r"[ ,]([a-z]+)\W*$")
    families = {form: number for number, forms in enumerate(_LEGAL_FAMILIES) for form in forms.split("|")}
    return form.replace_strict(families, default=None, return_dtype=pl.Int8)


def _plain(value: pl.Expr, kind: Kind) -> pl.Expr:
    if kind == "email":
        return value.str.to_lowercase()
    if kind == "url":
        return value.str.to_lowercase().str.replace_all(
            r"^(?:\w+://)?(?:www\.)?|/*(?:index\.\w+)?(?:#.*)?$|^n/a$|^\W*$", ""
        )
    if kind == "phone":
        without_extension = value.str.replace(r"(?i)(\d)\s*(?:x|ext\.?)\s*\d*$", "${1}")
        return without_extension.str.replace_all(r"\D", "").str.strip_chars_start("0")
    # Most values are words of ASCII letters and digits, and need none of the slow steps.
    is_simple = value.str.contains("^[A-Za-z0-9]+$" if kind in _CODES else "^[A-Za-z0-9]+(?: [A-Za-z0-9]+)*$")
    return pl.when(is_simple).then(value.str.to_lowercase()).otherwise(_bare(pl.when(~is_simple).then(value), kind))


def _bare(value: pl.Expr, kind: Kind) -> pl.Expr:
    value = value.str.normalize("NFKD").str.to_lowercase().str.replace_many(_LETTERS)
    if kind in _CODES:
        return value.str.replace_all(r"[^\p{L}\p{N}]", "")
    # Marks of other scripts than Latin, Greek and Cyrillic tell words apart, and stay.
    value = value.str.replace_all(r"[\u0300-\u036f'’]", "").str.replace_all(r"\b(\p{L})\.(\p{L})\b\.?", "${1}${2}")
    return value.str.replace_all(r"[^\p{L}\p{N}\p{M}]{2,}|[^\p{L}\p{N}\p{M} ]", " ").str.strip_chars()


def _respelled(value: pl.Expr, spellings: dict[str, str]) -> pl.Expr:
    spaced = pl.lit(" ") + value.str.replace_all(" ", "  ", literal=True) + " "
    respelled = spaced.str.replace_many({f" {word} ": f" {short} " for word, short in spellings.items()})
    return respelled.str.replace_all("  ", " ", literal=True).str.strip_chars()


def _without_legal_form(name: pl.Expr) -> pl.Expr:
    joined = (pl.lit(" ") + name + " ").str.replace_all(r" ([a-z]) ([a-z]) (?:([a-z]) )?", " ${1}${2}${3} ")
    spaced = joined.str.replace_all(" ", "  ", literal=True)
    bare = spaced.str.replace_all(f" (?:the|and|{_LEGAL_FORMS}) ", "").str.replace_all("  ", " ", literal=True)
    return bare.str.strip_chars().str.replace(f"(?: (?:{_LEGAL_ENDINGS}))+$", "")
