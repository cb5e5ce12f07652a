"""What a word is worth, by how few records have it, and how much of one text another covers."""

import base64
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from hub.golden.matching.arrays import Array, among, distinct, places, runs, scores, steps
from hub.golden.matching.blocks import pack, unpack

Texts = TypeVar("Texts", pl.Series, pl.Expr)

_MOST_WORDS = 30_000
_LEAST_HOLDERS = 3
"""A rarer word is not stored, so the model holds nothing of any one record."""
_EXTRA_TEXTS = 100
"""Added to a domain's size, so that in a small one a word with a few holders is not yet common."""
GENERIC = 0.4
"""The most that a word such as "hotel" or "street" weighs, even where a domain is too small to show that."""
_FILLER = 0.15
_INEXACT = 0.9
_STEM, _SAME_STEM = 5, 0.6
"""Words that start with these many equal letters, such as "grocery" and "groceries", cover each other this much."""

# For one record, each step of Polars costs more than its work. So expressions are built once, and run together.
_TEXT, _WORD, _OTHER = pl.col("text"), pl.col("word"), pl.col("other")
_COUNT = (_TEXT.str.count_matches(" ", literal=True) + 1).fill_null(0)
_WORDS = _TEXT.str.split(" ").explode(empty_as_null=False, keep_nulls=False)
_OUTLINE = {
    "is_wordy": _WORD.str.contains(r"^[^0-9]{3,}$"),
    "length": _WORD.str.len_chars(),
    "head": _WORD.str.head(2).hash(),
    "tail": _WORD.str.tail(2).hash(),
}
_KINSHIP = {
    "cut_short": _WORD.str.starts_with(_OTHER) | _OTHER.str.starts_with(_WORD),
    "same_stem": _WORD.str.head(_STEM) == _OTHER.str.head(_STEM),
}
# 1000 is no part of 10000.
_IS_TELLING = _WORD.str.contains("[^0-9]") & (_WORD.str.len_chars() >= 4)
_IS_INSIDE = _TEXT.str.contains(_WORD, literal=True).fill_null(False) & _IS_TELLING


@dataclass(frozen=True)
class Vocabulary:
    """The commonest words of one column, as sorted hashes, with the number of different texts that hold each."""

    hashes: Array
    holders: Array
    texts: int

    @classmethod
    def count(cls, column: pl.Series) -> Self:
        texts = column.drop_nulls().unique()
        found = []
        for part in steps(len(texts), 100_000):
            text, _, hashes = _split(texts[part])
            # Texts that differ only after their words' first letters count once. Otherwise fifty misspellings of one
            # name would make its words look common.
            outlines = _hashes(texts[part].str.replace_all(r"([^ 0-9]{2})[^ 0-9]+", "${1}"))
            found.append(pack(hashes, outlines[text]))
        ordered = unpack(distinct(np.concatenate(found)))[0]
        starts, holders = runs(ordered)
        kept = np.sort(np.argsort(-holders, kind="stable")[: min(_MOST_WORDS, (holders >= _LEAST_HOLDERS).sum())])
        return cls(ordered[starts[kept]], holders[kept].astype(np.uint32), len(texts))

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        hashes, holders = np.frombuffer(base64.b64decode(stored["words"]), "<u4").reshape(2, -1)
        return cls(hashes, holders, stored["texts"])

    def stored(self) -> dict[str, Any]:
        packed = np.concatenate([self.hashes, self.holders]).astype("<u4").tobytes()
        return {"words": base64.b64encode(packed).decode(), "texts": self.texts}

    def weights(self, hashes: Array) -> Array:
        """From 0 for a word that all texts have to nearly 1 for the rarest."""
        holders = np.full(len(hashes), 1.5, np.float32)
        if len(self.hashes):
            at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            holders = np.where(self.hashes[at] == hashes, self.holders[at], holders)
        weights = 1 - np.log(holders) / np.log(self.texts + _EXTRA_TEXTS)
        for most, listed in zip((_FILLER, GENERIC), _listed_words(), strict=True):
            weights = np.where(among(hashes, listed), np.minimum(weights, most), weights)
        return np.asarray(weights)


class Words:
    """The words of many texts, as flat arrays."""

    def __init__(self, texts: pl.Series, vocabulary: Vocabulary) -> None:
        self.texts, self.size = texts, len(texts)
        self.text, self.words, self.hashes = _split(texts)
        self.weights = vocabulary.weights(self.hashes)
        self.counts = np.bincount(self.text, minlength=self.size)
        self.is_first = places(self.counts) == 0

    def sum(self, values: Array) -> Array:
        return np.bincount(self.text, values, self.size)

    def max(self, values: Array) -> Array:
        most = np.zeros(self.size)
        np.maximum.at(most, self.text, values.astype(most.dtype))
        return most

    def share(self, cover: Array) -> Array:
        """The share of each text's weight that is covered."""
        return np.asarray(self.sum(self.weights * cover) / np.maximum(self.sum(self.weights), 1e-9))

    def found_in(self, other: "Words") -> Array:
        """For each word, whether the other's text in the same place has it."""
        return among(_in_text(self.text, self.hashes), np.sort(_in_text(other.text, other.hashes)))

    def rarest(self, count: int) -> list[Array]:
        """For each text, the places of its rarest word, its second rarest and so on; -1 where it has fewer."""
        order = np.argsort(self.text - self.weights / 2, kind="stable")
        starts = np.cumsum(self.counts) - self.counts
        padded = np.append(order, -1)
        return [padded[np.where(self.counts > place, starts + place, -1)] for place in range(count)]


def covers(ours: Words, theirs: Words) -> tuple[Array, Array]:
    """For each word of either side, from 0 to 1: how well the other's text has it, allowing for typos and spacing."""
    mine, yours = ours.found_in(theirs).astype(np.float32), theirs.found_in(ours).astype(np.float32)
    _cover_near_words(ours, theirs, mine, yours)
    _cover_joined_words(ours, theirs, mine)
    _cover_joined_words(theirs, ours, yours)
    return mine, yours


def spaceless(texts: Texts) -> Texts:
    return texts.str.replace_all(" ", "", literal=True)


def initials(texts: Texts) -> Texts:
    """The initials of each text of three words or more. Fewer would fit too many names."""
    return (
        texts.str.replace_all(r" (?:of|for|de|van) ", " ")
        .str.replace_all(r"(\S)\S* ?", "${1}")
        .str.extract("^([a-z]{3,6})$")
    )


def _cover_near_words(ours: Words, theirs: Words, mine: Array, yours: Array) -> None:
    """Pairs the words that are left over: one may be the other cut short, or mistyped."""

    def left_over(side: Words, cover: Array) -> list[Array]:
        at = np.flatnonzero(cover == 0)
        is_wordy, *outline = _computed(_OUTLINE, word=side.words[at])
        return [each[is_wordy] for each in (at, *outline)]

    our_at, our_lengths, our_heads, our_tails = left_over(ours, mine)
    their_at, their_lengths, their_heads, their_tails = left_over(theirs, yours)
    counts = np.bincount(theirs.text[their_at], minlength=ours.size)
    each = counts[ours.text[our_at]]
    one = np.repeat(np.arange(len(our_at)), each)
    other = np.repeat((np.cumsum(counts) - counts)[ours.text[our_at]], each) + places(each)
    hopeful = (our_heads[one] == their_heads[other]) | (our_tails[one] == their_tails[other])
    one, other = one[hopeful], other[hopeful]
    if not len(one):
        return
    left, right = ours.words[our_at[one]], theirs.words[their_at[other]]
    longer = np.maximum(our_lengths[one], their_lengths[other])
    likeness = 1 - scores(OSA.distance, left, right) / longer
    cut_short, same_stem = _computed(_KINSHIP, word=left, other=right)
    cover = np.select([cut_short, (likeness >= 0.7) & (longer > 3), same_stem], [_INEXACT, likeness, _SAME_STEM])
    cover = cover.astype(np.float32)
    np.maximum.at(mine, our_at[one], cover)
    np.maximum.at(yours, their_at[other], cover)


def _cover_joined_words(ours: Words, theirs: Words, cover: Array) -> None:
    """ "Tea House" has the word "teahouse", and "teahouse" has "house", and "tea" since "house" follows it."""
    whole = spaceless(theirs.texts)

    def inside(pieces: pl.Series, at: Array) -> Array:
        [is_inside] = _computed({"inside": _IS_INSIDE}, text=whole[ours.text[at]], word=pieces)
        return at[is_inside]

    missed = cover == 0
    at = np.flatnonzero(missed)
    cover[inside(ours.words[at], at)] = _INEXACT
    at = np.flatnonzero(missed[:-1] & missed[1:] & ~ours.is_first[1:])
    at = inside(ours.words[at] + ours.words[at + 1], at)
    cover[at] = cover[at + 1] = 1


def _split(texts: pl.Series) -> tuple[Array, pl.Series, Array]:
    """For each word: the place of its text, the word itself and its hash."""
    [counts] = _computed({"count": _COUNT}, text=texts)
    words = texts.to_frame("text").select_seq(_WORDS).to_series()
    return np.repeat(np.arange(len(texts)), counts), words, _hashes(words)


def _computed(expressions: dict[str, pl.Expr], **columns: pl.Series) -> list[Array]:
    return [column.to_numpy() for column in pl.DataFrame(columns).select_seq(**expressions)]


def _hashes(words: pl.Series) -> Array:
    return words.hash().to_numpy().astype(np.uint32)


def _in_text(text: Array, hashes: Array) -> Array:
    return text << 32 | hashes


@cache
def _listed_words() -> list[Array]:
    """The hashes of the fillers and of the generic words."""
    text = Path(__file__).with_name("common_words.txt").read_text(encoding="utf-8")
    return [np.sort(_hashes(pl.Series(part.partition("\n")[2].split()))) for part in text.split("#")[1:]]
