"""Values that are looked up: countries, time zones, booleans and a field's own codes."""

import gettext
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files

import polars as pl

from hub.schema.fields import Field

_LEFT_OUT = r"[\u0300-\u036f\s_]"
MAX_SUGGESTIONS = 200
"""The most faults of a chunk that get a suggestion.

A column with more is the wrong column, not a set of typing errors.
"""
MAX_CHOICES_SHOWN = 12

_TRUE = "true yes y t 1 on oui vrai ja j waar wahr si sí sì sim vero verdadero"
_FALSE = "false no n f 0 off non faux nee nein onwaar falsch não falso"

_COUNTRY_LANGUAGES = ("fr", "nl", "de", "es", "it", "pt")
_FURTHER_LANGUAGES = ("pl", "cs", "hu", "ro", "sv", "da", "nb", "fi", "tr", "el", "ru", "uk", "ja", "ko", "zh_CN")
_SAINT = ("St", "St.")
_KOSOVO = "XK"
"""ISO 3166 has no code for it. The EU, banks and postal services use this one."""
_COUNTRY_ALIASES = {
    "AE": ("UAE",),
    "BA": ("Bosnia", "Bosnia-Herzegovina"),
    "BN": ("Brunei",),
    "CD": ("Democratic Republic of the Congo", "DR Congo", "DRC", "Congo-Kinshasa"),
    "CG": ("Congo-Brazzaville",),
    "CI": ("Ivory Coast",),
    "CV": ("Cape Verde",),
    "FK": ("Falkland Islands",),
    "FM": ("Micronesia",),
    "GB": ("UK", "U.K.", "XI", "Great Britain", "Britain", "England", "Scotland", "Wales", "Northern Ireland"),
    "GR": ("EL", "Hellas"),
    "KR": ("Republic of Korea",),
    "MK": ("Macedonia",),
    "MM": ("Burma",),
    "MO": ("Macau",),
    "NL": ("The Netherlands", "Holland"),
    "PS": ("Palestine",),
    "RU": ("Russia",),
    "SZ": ("Swaziland",),
    "TL": ("East Timor",),
    "TR": ("Turkey",),
    "US": ("U.S.", "U.S.A."),
    "VA": ("Vatican City", "Vatican", "Holy See"),
    _KOSOVO: ("Kosovo", "Kosova", "Republic of Kosovo", "XKX"),
}
# The zone database keeps these as zones without summer time, which is seldom what the writer means.
_MISLEADING_ZONES = ("EST", "MST")

Spellings = Iterable[tuple[str, str]]
"""Each way to write a value, with that value."""


@dataclass(frozen=True)
class Lookup:
    values: Collection[str]
    spellings: Callable[[], Iterable[Spellings]]
    """In groups, of which an earlier one beats a later one. Loaded only if a cell is not already a value."""
    what: str
    remedy: str
    code: str = "unknown_code"

    @cached_property
    def canonical(self) -> pl.Series:
        return pl.Series([[*self.values, ""]])

    @cached_property
    def known(self) -> dict[str, tuple[str, str]]:
        """Each spelling and its value, by its folded text. One that fits two values of a group fits neither."""
        known: dict[str, tuple[str, str] | None] = {}
        for group in map(list, ([(value, value) for value in self.values], *self.spellings())):
            found: dict[str, tuple[str, str] | None] = {}
            for folded, (spelling, value) in zip(_folded(text for text, _ in group), group, strict=False):
                earlier = found.setdefault(folded, (spelling, value))
                if earlier and earlier[1] != value:
                    found[folded] = None
            known = found | known
        return {folded: match for folded, match in known.items() if match}

    @cached_property
    def _suggested(self) -> dict[str, str]:
        """Each spelling, by the folded text that it is suggested for."""
        spellings = {folded: spelling for folded, (spelling, _) in self.known.items()}
        # A zone is often written by its city alone. A very short one would be near to anything.
        cities = {city: spelling for name, spelling in spellings.items() if len(city := name.split("/")[-1]) > 4}
        return cities | spellings

    def parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Distinct cells are few, so Python is quicker than Polars here."""
        texts = cells["text"].to_list()
        folded = dict(zip(texts, _folded(texts), strict=False))
        values = {text: self.known[plain][1] for text, plain in folded.items() if plain in self.known}
        values |= {text: text for text in set(texts).intersection(self.values)}
        unknown = list(dict.fromkeys(plain for text, plain in folded.items() if text not in values))
        questions = self._suggest(unknown if len(unknown) <= MAX_SUGGESTIONS else unknown[:10])
        answers: dict[str, list[str | None]] = {
            "value": [values.get(text) for text in texts],
            "code": [None if text in values else self.code for text in texts],
            "why": [f"is not {self.what}. {questions.get(folded[text], self.remedy)}" for text in texts],
            "shows": [None] * len(texts),
        }
        return cells.hstack([pl.Series(name, answer, pl.String) for name, answer in answers.items()])

    def _suggest(self, unknown: list[str]) -> dict[str, str]:
        # The names nearest to an offset are other offsets: UTC+12 for UTC+1, and Etc/GMT+1, which is an hour behind.
        unknown = [text for text in unknown if not re.search("(utc|gmt)[-+]", text)]
        if not unknown:
            return {}
        from rapidfuzz import fuzz, process

        spellings = self._suggested
        names = list(spellings)
        nearest = {text: process.extractOne(text, names, scorer=fuzz.ratio, score_cutoff=75) for text in unknown}
        # A slip of the finger changes a letter or two. Names that merely end alike are different things.
        close = {text: match[0] for text, match in nearest.items() if match and _is_slip(text, match[0])}
        return {text: f"Did you mean '{spellings[name]}'?" for text, name in close.items()}


def _is_slip(typed: str, meant: str) -> bool:
    from rapidfuzz.distance import OSA

    return typed[:2] == meant[:2] or OSA.distance(typed, meant) <= max(1, len(meant) // 6)


def _folded(spellings: Iterable[str]) -> list[str]:
    """Each without case, accents, spaces and underscores. None holds a NUL, so they are folded as one text."""
    letters = unicodedata.normalize("NFD", "\0".join(spellings).lower().replace("’", "'"))
    return re.sub(_LEFT_OUT, "", letters).split("\0")


def lookup_for(field: Field) -> Lookup | None:
    if field.kind == "code":
        return _own_codes(field)
    built_in = {"country": _countries, "time_zone": _time_zones, "boolean": _booleans}.get(field.kind)
    return built_in() if built_in else None


@lru_cache(maxsize=256)
def _own_codes(field: Field) -> Lookup:
    codes: Mapping[str, str] = {unicodedata.normalize("NFC", code): label for code, label in field.codes.items()}
    shown = ", ".join(list(codes)[:MAX_CHOICES_SHOWN]) + (", …" if len(codes) > MAX_CHOICES_SHOWN else ".")
    labels = [(label, code) for code, label in codes.items()]
    return Lookup(codes, lambda: [labels], f"a known {field.name.replace('_', ' ')}", f"Choose from: {shown}")


@cache
def _booleans() -> Lookup:
    words = [(word, value) for value, words in (("true", _TRUE), ("false", _FALSE)) for word in words.split()]
    return Lookup(("true", "false"), lambda: [words], "yes or no", "Write yes or no.", "invalid_boolean")


@cache
def _countries() -> Lookup:
    # The zone database lists the same codes as pycountry, which is slow to import.
    lines = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8").splitlines()
    codes = [line[:2] for line in lines if not line.startswith("#")]
    return Lookup([*codes, _KOSOVO], _country_names, "a country", "Write its name, or its ISO 3166 code, such as BE.")


def _country_names() -> Iterable[Spellings]:
    import pycountry

    countries = list(map(dict, pycountry.countries))
    kinds = ("name", "common_name", "official_name")
    names = [(country[kind], country["alpha_2"]) for country in countries for kind in kinds if kind in country]
    yield names
    yield [(country["alpha_3"], country["alpha_2"]) for country in countries]
    yield [(alias, code) for code, aliases in _COUNTRY_ALIASES.items() for alias in aliases]
    # A name such as St Lucia or Trinidad & Tobago.
    saints = [(re.sub("^Saint", saint, name), code) for name, code in names if "Saint" in name for saint in _SAINT]
    yield [(name.replace(" and ", " & "), code) for name, code in names + saints if " and " in name]
    yield saints
    for group in (_COUNTRY_LANGUAGES, _FURTHER_LANGUAGES):
        languages = [gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [code], fallback=True) for code in group]
        yield [(language.gettext(name), code) for language in languages for name, code in names]


@cache
def _time_zones() -> Lookup:
    # PostgreSQL reads a bare name such as CET as a fixed offset, so those become the zone that they stand for.
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    zones = ["UTC", *(name for name in names if "/" in name)]
    return Lookup(zones, _zone_names, "a time zone", "Write a region and city, such as Europe/Brussels.")


def _zone_names() -> Iterable[Spellings]:
    from tzlocal.windows_tz import win_tz

    yield win_tz.items()
    rules = files("tzdata.zoneinfo").joinpath("tzdata.zi").read_text(encoding="utf-8").splitlines()
    links = (line.split()[1:] for line in rules if line.startswith("L "))
    yield [(name, zone) for zone, name in links if "/" in zone and name not in _MISLEADING_ZONES]
