"""English plurals, for entities that state none."""

import re

_IRREGULAR = {"person": "people", "child": "children", "criterion": "criteria", "shelf": "shelves"}
_UNCOUNTED = ("equipment", "staff", "software", "hardware", "data", "information", "personnel", "people")
_ENDINGS = (
    (r"(?<=[^aeiou])y$", "ies"),
    (r"(?<=s)is$", "es"),
    (r"(?:(?<=ss|us|sh|ch)|(?<=[xz])|(?<=^gas)|(?<=^alias))$", "es"),
    (r"(?<!s)$", "s"),
)


def plural_of(name: str) -> str:
    """`cost_category` gives `cost_categories`. A name such as `premises` is taken to be a plural already."""
    start, separator, word = name.rpartition("_")
    if word in _UNCOUNTED:
        return name
    regular = (re.sub(ending, plural, word) for ending, plural in _ENDINGS if re.search(ending, word))
    return start + separator + (_IRREGULAR.get(word) or next(regular, word))


def with_s(name: str) -> str:
    """Files, sheets and addresses may always name an entity this way, whatever its plural."""
    return name if name.endswith("s") else f"{name}s"
