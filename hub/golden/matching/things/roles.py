"""Gives each field of a domain its role, by its kind, and prepares its values for comparing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl

from hub.golden.matching.normalise import loosely
from hub.schema.fields import Kind

Style = Literal["organisation", "title", "plain"]
"""The kind of a domain's name field. A plain domain has none of either kind, and a text field stands in."""

CONTACTS: tuple[Kind, ...] = ("phone", "email", "url")
_WORDY: tuple[Kind, ...] = ("text", "organisation", "title", "person_name")
_NAME_LIKE = re.compile("name|title|naam|nom|label", re.IGNORECASE)
_STREET_ENDINGS = "straat|strasse|str|laan|weg|gasse|allee|platz|plein|gatan|vagen|gade|vej|veien|katu"
_NOT_A_HOUSE = r" (?:ste|unit|fl|apt|room|level|bus|box|bte) \w+| [0-9]+(?:st|nd|rd|th) fl\b"
_HOUSE = r" [0-9]+[a-z]?(?-u:\b)"


@dataclass(frozen=True)
class Other:
    """A field without a role of its own. What it is worth is learned from the domain."""

    field: str
    kind: Kind

    @property
    def column(self) -> str:
        return f"other {self.field.encode().hex()}"

    @property
    def is_wordy(self) -> bool:
        return self.kind in _WORDY


class Roles:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self.kinds = kinds
        self.style: Style = "title" if self.of("title") else "organisation" if self.of("organisation") else "plain"
        names = self.of("text" if self.style == "plain" else self.style)
        self.name = min(names, key=lambda name: (name.lower() != "name", not _NAME_LIKE.search(name)), default=None)
        self.address, self.postcode = self.of("address"), self.of("postcode")[:1]
        self.point = [*self.of("latitude")[:1], *self.of("longitude")[:1]]
        self.point = self.point if len(self.point) == 2 else []
        self.contacts = {kind: self.of(kind) for kind in CONTACTS}
        self.identifiers = self.of("identifier")
        self.marks = [*(name for names in self.contacts.values() for name in names), *self.identifiers]
        """The fields whose value should belong to one thing alone."""
        taken = {self.name, *self.address, *self.postcode, *self.point, *self.marks}
        self.others = [Other(name, kind) for name, kind in kinds.items() if name not in taken]
        self.has_place = bool(self.address or self.postcode or self.point)

    def of(self, kind: Kind) -> list[str]:
        return [name for name, own in self.kinds.items() if own == kind]

    def mark_column(self, field: str) -> str:
        return f"mark {self.marks.index(field)}"

    def prepare(self, values: pl.DataFrame) -> pl.DataFrame:
        raw = {name: pl.nth(place) for place, name in enumerate(values.columns)}
        loose = {name: _loose(values.get_column_index(name), kind) for name, kind in self.kinds.items()}
        columns = {self.mark_column(name): _well_formed(loose[name], self.kinds[name]) for name in self.marks}
        for other in self.others:
            columns[other.column] = _as_words(loose[other.field]) if other.is_wordy else loose[other.field]
        columns["name"] = _as_words(loose[self.name]) if self.name else pl.repeat(None, pl.len(), dtype=pl.String)
        if self.name and self.style == "title":
            columns["codes"] = _codes(raw[self.name])
        if self.address:
            columns["street"] = pl.concat_str([loose[name] for name in self.address], separator=" ", ignore_nulls=True)
        if self.postcode:
            columns["postcode"] = loose[self.postcode[0]]
        if self.point:
            latitude, longitude = (raw[name].cast(pl.Float32, strict=False) for name in self.point)
            # Systems write 0, 0 where they have no coordinates.
            known = latitude.abs().is_between(0, 90) & longitude.abs().is_between(0, 180)
            known &= (latitude != 0) | (longitude != 0)
            columns |= {"latitude": pl.when(known).then(latitude), "longitude": pl.when(known).then(longitude)}
        prepared = values.select(**columns)
        return prepared.with_columns(**_street_and_house()) if self.address else prepared


@cache
def _loose(place: int, kind: Kind) -> pl.Expr:
    """For a few records, building the expression takes longer than running it."""
    return loosely(pl.nth(place), kind)


def _well_formed(value: pl.Expr, kind: Kind) -> pl.Expr:
    form = {"email": r"^([^@\s]+@[^@\s]+\.[^@\s]+)$", "url": r"^([^/\s]+\.[^/\s]+(?:/.*)?)$"}.get(kind)
    return value.str.extract(form) if form else value


def _as_words(text: pl.Expr) -> pl.Expr:
    """Scripts without spaces count each character as a word."""
    spaced = text.str.replace_all(r" ?([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]\p{M}*) ?", " ${1} ")
    return spaced.str.replace_all("  ", " ", literal=True).str.strip_chars()


def _codes(title: pl.Expr) -> pl.Expr:
    """A title's model numbers, between spaces: words with a digit, but no quantities and no years."""
    joined = title.str.head(300).str.to_lowercase().str.replace_all(r"[-/.]", "")
    words = joined.str.replace_all("[^a-z0-9]+", "  ")
    units = (
        "[kmgt]b|[kmg]?hz|mp|[mck]m|in|inch|ft|m?ah|k?w|watts?|v|volt|k?g|m?l|oz|lbs?|p|i|x|pack|pk|ports?|bit|rpm|dpi"
    )
    no_code = f" (?:[a-z]+|[a-z0-9]{{1,3}}|[0-9]+(?:{units}|st|nd|rd|th|[a-z]{{5,}})|(?:19|20)[0-9]{{2}}) "
    codes = (pl.lit(" ") + words + " ").str.replace_all(no_code, "").str.replace_all(" +", " ")
    return codes.str.strip_chars().replace("", None)


@cache
def _street_and_house() -> dict[str, pl.Expr]:
    """Takes the numbers out of the street, wherever they stand."""
    address = (pl.lit(" ") + pl.col("street")).str.replace_all(_NOT_A_HOUSE, "")
    words = address.str.replace_all(_HOUSE, "").str.replace_all(f"(\\w\\w)(?:{_STREET_ENDINGS})\\b", "${1} st")
    spaced = address.str.replace_all(r"([0-9])([^\x00-\x7f])", "${1} ${2}").str.replace_all(
        r"([^\x00-\x7f])([0-9])", "${1} ${2}"
    )
    return {
        "house": spaced.str.extract_all(_HOUSE).list.join("").str.strip_chars().replace("", None),
        "street": _as_words(words).replace("", None),
    }
