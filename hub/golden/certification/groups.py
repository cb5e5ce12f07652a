"""Joins links or golden records into groups, one pair at a time, unless something keeps two groups apart."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

Marks = dict[Hashable, object]


@dataclass(eq=False)
class Group:
    members: list[int]
    marks: Marks
    apart_from: set[int] = field(default_factory=set)


class Groups:
    """Two groups clash if they have the same mark with different values, such as two records of one publisher."""

    def __init__(self, marks: Mapping[int, Marks]) -> None:
        self._of = {id: Group([id], dict(own)) for id, own in marks.items()}

    def together(self, one: int, other: int) -> bool:
        return self._of[one] is self._of[other]

    def size(self, id: int) -> int:
        return len(self._of[id].members)

    def clash(self, one: int, other: int) -> bool:
        marks = self._of[one].marks
        return any(marks.get(mark, value) != value for mark, value in self._of[other].marks.items())

    def keep_apart(self, one: int, other: int) -> bool:
        """False if they are together already."""
        if self.together(one, other):
            return False
        self._of[one].apart_from.add(other)
        self._of[other].apart_from.add(one)
        return True

    def join(self, one: int, other: int) -> bool:
        """False if they clash or are kept apart."""
        small, large = sorted((self._of[one], self._of[other]), key=lambda group: len(group.members))
        if small is large:
            return True
        if self.clash(one, other) or not large.apart_from.isdisjoint(small.members):
            return False
        large.members += small.members
        large.marks |= small.marks
        large.apart_from |= small.apart_from
        self._of |= dict.fromkeys(small.members, large)
        return True

    def join_each(self, ids: Iterable[int]) -> bool:
        """Each joins the first of those before it that it can. False if that leaves several groups."""
        leaders: list[int] = []
        for id in ids:
            if not any(self.join(leader, id) for leader in leaders):
                leaders.append(id)
        return len(leaders) <= 1

    def listed(self) -> list[list[int]]:
        return sorted(sorted(group.members) for group in set(self._of.values()))
