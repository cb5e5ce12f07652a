"""Finds the records that refer to each other in a circle."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

CIRCLE = "circle"
SHOWN_STEPS = 8


def circles(references: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """Each circle as its records in order. Without the reference from each one's last record, no circle is left."""
    targets = defaultdict(list)
    for referrer, target in references:
        targets[referrer].append(target)
    for start in sorted(targets):
        path, places = [start], {start: 0}
        while path:
            if not targets.get(path[-1]):
                del places[path.pop()]
            elif (target := targets[path[-1]].pop()) in places:
                yield path[places[target] :]
            else:
                places[target] = len(path)
                path.append(target)


def path_in_words(ids: Sequence[int], keys: Mapping[int, str]) -> str:
    """A circle from its first record back to that. `keys` needs only those of the first SHOWN_STEPS."""
    names = [f"'{keys.get(id, id)}'" for id in ids[:SHOWN_STEPS]]
    return " -> ".join([*names, *["..."] * (len(ids) > SHOWN_STEPS), names[0]])


def with_descendants(ids: Iterable[int], references: Iterable[tuple[int, int]]) -> Iterator[int]:
    """These records, and all that refer to them directly or through others."""
    referrers, left = defaultdict(list), list(ids)
    for referrer, target in references:
        referrers[target].append(referrer)
    while left:
        yield (id := left.pop())
        left += referrers.pop(id, ())
