"""What keeps two things from being linked unasked, however well they score."""

from collections.abc import Mapping, Sequence

import numpy as np

from hub.golden.matching import doubts
from hub.golden.matching.arrays import Array
from hub.golden.matching.doubts import Doubt
from hub.golden.matching.things.comparison import Comparison
from hub.golden.matching.things.other_fields import BINDING_KINDS, CLOSE, DIFFERENT, EQUAL, MISSING

_IDENTIFIES = 0.5
_REAL_WORD = 0.3
"""A word that weighs less is a filler, or one that a good part of the domain has."""
_MOSTLY = 0.7
_NEXT_DOOR, _SAME_TOWN = 250, 2000
"""In metres."""
_CONTRADICTS = -1
"""A difference that weighs less than this contradicts a match, since true matches nearly always agree in that field."""
_MANY_FIELDS, _MANY_DIFFERENCES = 5, 2
_VARIED = 50
"""A text field with fewer different values cannot show that a value is rare."""


def find_doubts(pairs: Comparison, other_weights: Mapping[str, Sequence[float]]) -> dict[Doubt, Array]:
    style, nothing = pairs.roles.style, np.zeros(pairs.size, bool)
    identified = pairs["same_identifier"] >= _IDENTIFIES
    in_touch = (pairs["same_phone"] + pairs["same_email"] + pairs["same_url"]) >= _IDENTIFIES
    measured, same_address = pairs["measured"], pairs["same_address"]
    placed = same_address | (pairs.metres < _SAME_TOWN)
    differing = [other for other, level in pairs.levels.items() if other_weights[other.field][DIFFERENT] < _CONTRADICTS]
    contradicted = np.any([nothing, *(pairs.levels[other] == DIFFERENT for other in differing)], axis=0)
    bound_apart = np.any(
        [nothing, *(pairs.levels[other] == DIFFERENT for other in differing if other.kind in BINDING_KINDS)], axis=0
    )

    other_address = pairs["other_street"] | pairs["other_house"] | pairs["same_house"] & ~pairs["same_postcode"]
    other_postcode = (pairs["other_postcode"] | pairs["near_postcode"]) & contradicted
    other_postcode |= pairs["other_postcode"] & ~same_address
    far = (pairs.metres > _SAME_TOWN) & ~same_address | (pairs.metres > _NEXT_DOOR) & other_address
    elsewhere = np.where(measured, far, other_address | other_postcode)
    found = {
        doubts.OTHER_IDENTIFIER: pairs["other_identifier"] & (pairs["same_identifier"] < 1),
        doubts.BRANCH: (elsewhere | bound_apart) & ~(identified & ((pairs.chain == 0) | (style != "organisation"))),
    }
    other_name = pairs["each_has_more"] > _REAL_WORD
    unlike = other_name & (pairs["most_covered"] < _MOSTLY)
    if style == "title":
        coded = (pairs["shared_code"] > _IDENTIFIES) | identified
        differs = pairs["other_number"] | pairs["other_colour"] | pairs["other_edition"] | (pairs["other_code"] > 0)
        differs |= unlike | pairs["sequel"] & (pairs["least_covered"] > _MOSTLY)
        return found | {doubts.VARIANT: differs & ~coded, doubts.SIBLING: differs & _share_group_number(pairs)}

    if style == "plain":
        unlike = unlike & elsewhere | (_count_differences(pairs) >= _MANY_DIFFERENCES)
    found[doubts.SIBLING] = (unlike | pairs["other_number"]) & _share_group_number(pairs)

    supported = identified | in_touch | placed
    common_name = (pairs["telling_word"] == 0) | (pairs.chain > 0) & pairs.roles.has_place
    found |= {
        doubts.NUMBERED: pairs["other_number"] & ~identified,
        doubts.SEQUEL: (pairs["sequel"] | pairs["other_number"]) & ~(identified & (style == "plain")),
        doubts.OTHER_NAME: ~identified
        & (
            ~pairs["named"] & (pairs["same_email"] < _IDENTIFIES)
            | other_name & ~(measured & (pairs["most_covered"] >= _MOSTLY))
        ),
        doubts.NAMESAKE: ~supported & (common_name & ~pairs.is_copy | contradicted),
    }
    if style == "plain":
        # The name may well be a person's, or a label such as "Main meter".
        named_alike = pairs["least_covered"] >= 0.85
        supported |= _share_rare_text(pairs) | _is_full_copy(pairs)
        found[doubts.WEAK] = ~identified & ~(named_alike & supported & ~contradicted)
    return found


def _share_group_number(pairs: Comparison) -> Array:
    """They have the same identifier, and one publisher has it on several records. It may be that of their group, such
    as the district of two schools."""
    shared = np.zeros(pairs.size, bool)
    for column in map(pairs.roles.mark_column, pairs.roles.identifiers):
        is_repeated = (pairs.ours[f"holders {column}"] > 1) | (pairs.theirs[f"holders {column}"] > 1)
        shared |= (is_repeated & (pairs.ours[column] == pairs.theirs[column])).fill_null(False).to_numpy()
    return shared


def _count_differences(pairs: Comparison) -> Array:
    differences = (
        level == DIFFERENT if other.is_wordy else (level > EQUAL) & (level != MISSING)
        for other, level in pairs.levels.items()
    )
    return sum(differences, np.zeros(pairs.size, int))


def _is_full_copy(pairs: Comparison) -> Array:
    """Two publishers agree in every one of many fields, under a name that no other record of theirs has."""
    is_varied = pairs.vocabularies["name"].texts >= _VARIED
    is_full = pairs.ours["filled"].to_numpy() >= _MANY_FIELDS
    return np.asarray(pairs.is_copy & pairs.across & (pairs.chain == 0) & is_full & is_varied)


def _share_rare_text(pairs: Comparison) -> Array:
    shared = np.zeros(pairs.size, bool)
    for other, level in pairs.levels.items():
        if other.is_wordy and pairs.vocabularies[other.column].texts >= _VARIED:
            shared |= (level <= CLOSE) & (pairs.ours[f"holders {other.column}"].to_numpy() <= 5)
    return shared
