"""Compares the names of two things, and the model numbers in them."""

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from hub.golden.matching.arrays import Array, contains, scores
from hub.golden.matching.numbering import DIGITS, NUMBERS, is_sequel, lacking, other_number
from hub.golden.matching.things.words import GENERIC, Vocabulary, Words, covers, initials, spaceless

Features = dict[str, Array]
"""By name, a number for each pair. Each is 0 where a record lacks what it compares."""

_AS_INITIALS = 0.7
_COLOURS = "black|white|silver|gr[ae]y|red|blue|green|yellow|pink|purple|orange|brown|gold|beige"
_SIZES = "x{0,2}[sl]|m|small|medium|large"
_EDITIONS = "pro|plus|max|mini|lite|ultra|deluxe|premium|bundle|upgrade|refurbished|refill"
_LETTERS = [spaceless(pl.col(side)).fill_null("") for side in ("one", "other")]
_ABBREVIATED = ((initials(pl.col("one")) == _LETTERS[1]) | (initials(pl.col("other")) == _LETTERS[0])).fill_null(False)


def compare_names(ours: pl.DataFrame, theirs: pl.DataFrame, vocabulary: Vocabulary, is_title: bool) -> Features:
    """From the columns `name`, and `rest` with the record's other words."""
    one, other = ours["name"], theirs["name"]
    named = (one.is_not_null() & other.is_not_null()).to_numpy()
    sides = Words(one, vocabulary), Words(other, vocabulary)
    *letters, is_abbreviated = pl.DataFrame({"one": one, "other": other}).select_seq(
        *_LETTERS, abbreviated=_ABBREVIATED
    )
    equal, abbreviated = (letters[0] == letters[1]).to_numpy(), is_abbreviated.to_numpy()

    shares, covered, firsts, lasts, missed, telling = [], [], [], [], [], []
    for words, cover, rest in zip(sides, covers(*sides), (theirs["rest"], ours["rest"]), strict=True):
        cover = np.maximum(cover, np.maximum(equal, abbreviated * _AS_INITIALS)[words.text])
        telling.append(words.max(cover * (words.weights > GENERIC)))
        # The other record may have the word elsewhere: a brand, or the town in "Days Inn Toronto".
        at = np.flatnonzero(cover == 0)
        cover[at] = contains(rest[words.text[at]], " " + words.words[at] + " ")
        shares.append(words.share(cover))
        covered.append(words.sum(words.weights * cover))
        firsts.append(words.sum(cover * words.is_first))
        lasts.append(words.sum(cover * np.roll(words.is_first, -1)))
        missed.append(words.max(words.weights * (cover == 0)))

    extra_numbers = lacking(one, other, DIGITS if is_title else NUMBERS)
    features = {
        "named": named,
        "most_covered": np.maximum(*shares),
        "least_covered": np.minimum(*shares),
        "shared_weight": np.log1p(np.minimum(*covered)),
        "telling_word": np.minimum(*telling),
        "first_words": (firsts[0] + firsts[1]) / 2,
        "last_words": (lasts[0] + lasts[1]) / 2,
        "one_has_more": np.maximum(*missed),
        "each_has_more": np.minimum(*missed),
        "same_letters": scores(fuzz.ratio, *letters) / 100,
        "same_name": equal,
        "other_number": extra_numbers[0] & extra_numbers[1] & ~equal,
        "extra_number": (extra_numbers[0] ^ extra_numbers[1]) & ~equal,
        "sequel": is_sequel(one, other),
    }
    if is_title:
        colour, size, edition = (rf"(?-u:\b)(?:{words})(?-u:\b)" for words in (_COLOURS, _SIZES, _EDITIONS))
        features["other_colour"] = other_number(one, other, colour) | other_number(one, other, size)
        # "Pro" may stand for "professional".
        short, other_short = (side.str.replace_all("professional", "pro", literal=True) for side in (one, other))
        features["other_edition"] = np.logical_or(*lacking(short, other_short, edition))
        features |= _compare_codes(ours, theirs)
    return {name: values * named for name, values in features.items()}


def _compare_codes(ours: pl.DataFrame, theirs: pl.DataFrame) -> Features:
    """Seeks each record's model numbers in all of the other's text, whatever its spacing."""
    found, near, unfound = np.zeros((3, 2, len(ours)))
    for side, (own, far) in enumerate(((ours, theirs), (theirs, ours))):
        lists = own["codes"].str.split(" ")
        pair = np.repeat(np.arange(len(own)), lists.list.len().fill_null(0).to_numpy())
        codes = lists.explode(empty_as_null=False, keep_nulls=False)
        weights = own["code_weights"].explode(empty_as_null=False, keep_nulls=False).to_numpy()
        text = spaceless(far["name"].fill_null("") + far["rest"]).gather(pair)
        inside = contains(text, codes)
        stem = codes.str.head((codes.str.len_bytes() - 2).clip(5))
        almost = contains(text, stem)
        for results, values in ((found, inside), (near, almost & ~inside), (unfound, ~almost)):
            np.maximum.at(results[side], pair, weights * values)
    any_found = np.maximum(*found) > 0
    strays = [np.maximum(near[side], unfound[side]) for side in range(2)]
    return {
        "shared_code": np.maximum(*found),
        "code_both_ways": np.minimum(*found),
        "near_code": np.maximum(*near) * ~any_found,
        "other_code": np.minimum(*strays),
        "extra_code": np.maximum(*unfound) * ~any_found,
    }


def code_weights(codes: pl.Series, vocabulary: Vocabulary) -> pl.Series:
    """A list for each record. A short code, or one that many titles have, says less."""
    words = Words(codes, vocabulary)
    weights = words.weights * np.minimum(words.words.str.len_bytes().to_numpy() / 6, 1)
    grouped = pl.DataFrame({"row": words.text, "weights": weights}).group_by("row").agg("weights")
    rows = pl.DataFrame({"row": np.arange(len(codes))})
    return rows.join(grouped, "row", "left", maintain_order="left")["weights"]
