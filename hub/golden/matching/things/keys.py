"""The blocking keys of things. Two descriptions of one thing share several, and rarer ones than strangers do."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, hash_of, hashed, mix, together
from hub.golden.matching.blocks import Reach, to_keys
from hub.golden.matching.things.places import METRES_A_DEGREE
from hub.golden.matching.things.roles import Roles
from hub.golden.matching.things.words import Vocabulary, Words, initials, spaceless

_NAME, _START, _WORD, _STREET, _HOUSE, _POSTCODE, _CODE, _CONTACT, _OTHER = range(1, 10)
"""Seeds, so that equal texts in different roles make different keys."""
_STEM = 5
"""The letters of a word that make its key. A typo after them leaves it alone."""

_LETTERS = pl.col("letters")
_OF_NAME = {
    "whole": hash_of(_LETTERS, _NAME),
    "long_start": hash_of(_LETTERS.str.head(8), _START),
    "first_letter": hash_of(_LETTERS.str.head(1), _START),
    "first_word": hash_of(pl.col("name").str.extract(r"^(\S{1,5})"), _WORD),
}
_OF_ORGANISATION = {
    "short_start": hash_of(_LETTERS.str.head(3), _START),
    "ending": hash_of(_LETTERS.str.tail(4), _START),
    "initials": hash_of(initials(pl.col("name")), _WORD),
}
_WORDS = pl.col("word")
_STEMS = pl.when(_WORDS.str.contains("[0-9]")).then(_WORDS).otherwise(_WORDS.str.head(_STEM))


def keys(roles: Roles, records: pl.DataFrame, vocabularies: Mapping[str, Vocabulary]) -> Iterator[Array]:
    is_title = roles.style == "title"
    names = records.select_seq("name", letters=spaceless(pl.col("name")))
    of_name = {column.name: column.to_numpy() for column in names.select_seq(**_OF_NAME)}
    yield to_keys(of_name["whole"], Reach.ANCHORED)
    yield to_keys(of_name["long_start"], Reach.WIDE)
    if roles.style == "organisation":
        for column in names.select_seq(**_OF_ORGANISATION):
            yield to_keys(column.to_numpy(), Reach.NARROW)
    rarest = _rarest_stems(records["name"], vocabularies["name"], 8 if is_title else 4, _WORD)
    for word in rarest:
        yield to_keys(word, Reach.WIDE)
    for one, other in combinations(rarest[: 4 if is_title else 3], 2):
        yield to_keys(together(one, other), Reach.WIDE if roles.has_place else Reach.ANCHORED)

    for field in roles.marks:
        seed = _CODE if field in roles.identifiers else _CONTACT
        yield to_keys(hashed(records[roles.mark_column(field)], seed), Reach.ANCHORED)
    if is_title:
        codes = records["codes"].str.split(" ")
        for place in (0, 1, -1):
            code = codes.list.get(place, null_on_oob=True)
            yield to_keys(hashed(code, _CODE), Reach.ANCHORED)
            yield to_keys(hashed(code.str.head(6), _START), Reach.WIDE)

    # A word that thousands have is rare again in one street or town.
    localities = list(_localities(roles, records, vocabularies))
    for locality in localities:
        yield to_keys(together(locality, rarest[0]), Reach.WIDE)
        yield to_keys(together(locality, of_name["first_word"]), Reach.WIDE)
    if roles.address:
        yield to_keys(together(localities[0], hashed(records["house"].str.extract("([0-9]+)"), _HOUSE)), Reach.NARROW)
    if roles.point:
        for cell in _cells(records, 200):
            yield to_keys(together(cell, of_name["first_letter"]), Reach.NARROW)


def _localities(roles: Roles, records: pl.DataFrame, vocabularies: Mapping[str, Vocabulary]) -> Iterator[Array]:
    """Hashes of what a thing shares with those near it; the street first."""
    if roles.address:
        yield _rarest_stems(records["street"], vocabularies["street"], 1, _STREET)[0]
    if roles.postcode:
        yield hashed(records["postcode"], _POSTCODE)
    if roles.point:
        yield from _cells(records, 1500)
    if not roles.has_place:
        others = [other for other in roles.others if other.is_wordy or other.kind == "reference"]
        for seed, other in enumerate(others[:3], _OTHER):
            yield hashed(records[other.column], seed)


def _rarest_stems(texts: pl.Series, vocabulary: Vocabulary, count: int, seed: int) -> list[Array]:
    words = Words(texts, vocabulary)
    stems = words.words.to_frame("word").select_seq(_STEMS).to_series()
    hashes = np.append(hashed(stems, seed), np.uint64(0))
    return [hashes[at] for at in words.rarest(count)]


def _cells(records: pl.DataFrame, side: int) -> Iterator[Array]:
    """Three grids, each shifted by a third. Points within a third of a side share a cell in at least one."""
    latitude, longitude = (records[axis].fill_null(0).to_numpy().astype(float) for axis in ("latitude", "longitude"))
    known = records["latitude"].is_not_null().to_numpy()
    for grid in range(3):
        row = np.floor(latitude * METRES_A_DEGREE / side + grid / 3)
        width = side / METRES_A_DEGREE / np.maximum(np.cos(np.radians(row * side / METRES_A_DEGREE)), 0.01)
        cell = (row * 1e6 + np.floor(longitude / width + grid / 3)) * 1e4 + side + grid
        yield mix(cell.astype(np.int64).view(np.uint64)) * known
