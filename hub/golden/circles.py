"""Finds the records that refer to each other in a circle."""

from collections import defaultdict
from collections.abc import Iterable, Iterator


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
