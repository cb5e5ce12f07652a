"""Joins clusters one link at a time, where links contradict each other or a constraint."""

from dataclasses import dataclass, field

LEAST_SUPPORT = 0.25
"""Two clusters join only if their compared pairs agree this much on average."""


@dataclass(eq=False)
class Cluster:
    node: int
    is_golden: bool
    members: list[int]
    publishers: dict[str, int | None]
    """Each publisher that allows one link only, with its new record here; None if it was linked before."""
    support: dict["Cluster", tuple[float, int]] = field(default_factory=dict)
    """For each other cluster, the sum and number of the pairs across."""


class Joining:
    """Nodes are unlinked records and golden records. Offer the links from the strongest down."""

    def __init__(self, golden: set[int], publishers: dict[int, list[str]]) -> None:
        self.golden, self.publishers = golden, publishers
        self.clusters: dict[int, Cluster] = {}
        self.second_links: set[int] = set()
        """Records that would have given their publisher a second link."""
        self.between_golden: list[tuple[int, int]] = []
        """Links that would have joined two golden records."""

    def cluster(self, node: int) -> Cluster:
        if node not in self.clusters:
            is_golden = node in self.golden
            record = None if is_golden else node
            publishers: dict[str, int | None] = dict.fromkeys(self.publishers.get(node, ()), record)
            self.clusters[node] = Cluster(node, is_golden, [node], publishers)
        return self.clusters[node]

    def weigh(self, left: int, right: int, support: float) -> None:
        _add_support(self.cluster(left), self.cluster(right), support, 1)

    def offer(self, left: int, right: int) -> None:
        one, other = self.cluster(left), self.cluster(right)
        if one is other or left in self.second_links or right in self.second_links:
            return
        small, large = sorted((one, other), key=lambda cluster: len(cluster.members))
        total, count = one.support[other]
        if total < LEAST_SUPPORT * count:
            return
        if one.is_golden and other.is_golden:
            self.between_golden.append((left, right))
            return
        first, second = sorted((one, other), key=lambda each: (not each.is_golden, -len(each.members), each.node))
        for publisher, record in second.publishers.items():
            if record is not None and publisher in first.publishers:
                self.second_links.add(record)
        large.publishers = second.publishers | first.publishers
        large.node, large.is_golden = first.node, first.is_golden
        self._absorb(large, small)

    def _absorb(self, large: Cluster, small: Cluster) -> None:
        large.members += small.members
        self.clusters.update(dict.fromkeys(small.members, large))
        for neighbour, (total, count) in small.support.items():
            del neighbour.support[small]
            if neighbour is not large:
                _add_support(large, neighbour, total, count)


def _add_support(one: Cluster, other: Cluster, total: float, count: int) -> None:
    before, counted = one.support.get(other, (0.0, 0))
    one.support[other] = other.support[one] = before + total, counted + count
