"""From compared pairs to a decision for each unlinked record: link it, create a golden record, or ask a steward.

A node is an unlinked record, or a golden record, for which its first row stands.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from hub.golden.matching.arrays import Array, components
from hub.golden.matching.doubts import LIKELY
from hub.golden.matching.edges import ends, is_link, nodes_of, without_parted
from hub.golden.matching.joining import LEAST_SUPPORT, Joining

CAUSES = (None, "uncertain_match", "several_matches", "multiple_links")
_NONE, _UNCERTAIN, _SEVERAL, _SECOND_LINK = range(len(CAUSES))
_MOST_CANDIDATES = 5
_CLEAR_LEAD = np.log(9)
"""A golden record that is this much likelier than the next is the only match, unless the next is certain too."""
_CERTAIN = 0.999

_BOTH_WAYS = (("left", "right"), ("right", "left"))
_ANSWERED = pl.col("same").is_not_null()
# No number of other pairs outweighs an answer, and "different" outweighs "same".
_SUPPORT = (
    pl.when(_ANSWERED)
    .then(pl.when("same").then(1e9).otherwise(-np.inf))
    .when("conflict")
    .then(-1.0)
    .otherwise(pl.max_horizontal("probability", pl.col("unopposed") * LEAST_SUPPORT))
)


class Decision:
    def __init__(
        self,
        records: pl.DataFrame,
        asked: Array,
        single_link: Collection[str],
        linked_publishers: Sequence[tuple[int, str]],
        link_from: float,
        review_from: float,
    ) -> None:
        self.is_link, self.review_from = is_link(link_from), review_from
        self.asked = asked
        self.linked = records["golden_id"].is_not_null().to_numpy()
        self.filled = records["filled"].to_numpy()
        self.node = nodes_of(records)
        self.records = records.select("id", "publisher", "golden_id", node=self.node).with_row_index("row")
        self.cause = np.zeros(len(records), np.int8)
        self.home = self.node.copy()
        """For each row, the node that stands for its cluster."""
        self.passed_over = 0
        """Records that also matched another golden record, but far less well."""
        self.likely_unlinked = 0

        golden = self.records.drop_nulls("golden_id").select("golden_id", "node").unique()
        stored = pl.DataFrame(linked_publishers, {"golden_id": pl.Int64, "publisher": pl.String}, orient="row")
        new = self.records.filter(pl.Series(asked) & pl.col("publisher").is_in(list(single_link)))
        self.single = pl.concat(part.select("node", "publisher") for part in (stored.join(golden, "golden_id"), new))

    @property
    def is_placed(self) -> Array:
        return np.asarray(self.cause == _NONE)

    def decide(self, edges: pl.DataFrame, reason: list[pl.Expr]) -> pl.DataFrame:
        edges = without_parted(self.cluster(edges), self.home).filter(pl.col("probability") >= self.review_from)
        self._find_uncertain(self._among_free(edges))
        left, right = ends(edges)
        apart = self.home[left] != self.home[right]
        later = np.where(self.asked[right], right, left)
        self.likely_unlinked = len(np.unique(later[apart]))
        return self._explained(edges, reason)

    def cluster(self, edges: pl.DataFrame) -> pl.DataFrame:
        """Sets each row's `home`. Gives the edges with their nodes, strongest first."""
        edges = without_parted(edges, self.node)
        left, right = ends(edges)
        edges = edges.with_columns(
            one=self.node[left], other=self.node[right], to_golden=self.linked[left] | self.linked[right]
        )
        edges = edges.sort(
            "rank", "strength", "to_golden", "left", "right", descending=[False, True, True, False, False]
        )
        direct = self._seen_from_records(edges.filter(self.is_link & pl.col("to_golden")))
        self._find_several(direct)
        self._find_bridges(self._among_free(edges))
        self._join(self._among_free(edges), direct)
        return edges

    def _seen_from_records(self, edges: pl.DataFrame) -> pl.DataFrame:
        """Each edge as `row` and `with`, once for each end that was asked about, and still strongest first."""
        edges = edges.with_row_index("order")
        return pl.concat(
            edges.filter(self.asked[edges[own].to_numpy()])
            .rename({own: "row", far: "with"})
            .select("row", "with", pl.exclude("row", "with"))
            for own, far in _BOTH_WAYS
        ).sort("order")

    def _find_several(self, direct: pl.DataFrame) -> None:
        direct = direct.select("row", "strength", "probability", "same", golden=self.node[direct["with"].to_numpy()])
        strength = pl.col("strength")
        close = (strength >= strength.first() - _CLEAR_LEAD) | (pl.col("probability") >= _CERTAIN)
        best = pl.col("golden").filter(close & (_ANSWERED | ~_ANSWERED.any()))
        counts = direct.group_by("row").agg(best=best.n_unique(), all=pl.col("golden").n_unique())
        self.cause[counts.filter(pl.col("best") > 1)["row"].to_numpy()] = _SEVERAL
        self.passed_over = len(counts.filter(pl.col("best") == 1, pl.col("all") > 1))

    def _find_bridges(self, edges: pl.DataFrame) -> None:
        """Find the records that match two others which conflict.

        Each waits, as it would if it had arrived after them.
        """
        conflicts = edges.filter("conflict", pl.col("probability") < LIKELY).select(far="left", other_far="right")
        if conflicts.is_empty():
            return
        links = edges.filter(self.is_link)
        seen = self._seen_from_records(links.select("left", "right", "strength", "probability")).rename({"with": "far"})
        triples = conflicts.join(seen, "far").join(seen, left_on=["row", "other_far"], right_on=["row", "far"])
        equally = (pl.col("strength") - pl.col("strength_right")).abs() <= _CLEAR_LEAD
        is_bridge = np.zeros(len(self.node), bool)
        is_bridge[triples.filter(equally)["row"].to_numpy()] = True
        if not is_bridge.any():
            return
        left, right = ends(links)
        others = ~is_bridge[left] & ~is_bridge[right]
        part = components(len(self.node), self.node[left[others]], self.node[right[others]])[self.node]
        neighbours = seen.filter(is_bridge[seen["row"].to_numpy()]).group_by("row").agg("far").sort("row")
        for row, far in neighbours.iter_rows():
            parts = {part[each] for each in far if not is_bridge[each]}
            if len(parts) > 1:
                self.cause[row] = _SEVERAL
            else:
                is_bridge[row], part[row] = False, next(iter(parts), row)

    def _among_free(self, edges: pl.DataFrame) -> pl.DataFrame:
        free = self.is_placed
        return edges.filter(free[edges["left"].to_numpy()] & free[edges["right"].to_numpy()])

    def _join(self, edges: pl.DataFrame, direct: pl.DataFrame) -> None:
        """Linked nodes form one cluster, unless something among them speaks against it."""
        size = len(self.node)
        edges = edges.select("one", "other", link=self.is_link, support=_SUPPORT)
        one, other, link, support = (column.to_numpy() for column in edges)
        part = components(size, one[link], other[link])
        golden = np.flatnonzero(self.linked & (self.node == np.arange(size)))
        inside = part[one] == part[other]

        contested = np.bincount(part[golden], minlength=size) > 1
        contested[part[one[inside & (support < LEAST_SUPPORT)]]] = True
        single = self.single.select("publisher", part=part[self.single["node"].to_numpy()])
        contested[single.filter(single.is_duplicated())["part"].to_numpy()] = True

        leader = np.arange(size)
        leader[part[golden]] = golden
        home = np.where(contested[part], np.arange(size), leader[part])
        publishers = (
            self.single.filter(contested[part[self.single["node"].to_numpy()]]).group_by("node").agg("publisher")
        )
        joining = Joining(set(golden[contested[part[golden]]].tolist()), dict(publishers.rows()))
        edges = edges.filter(inside & contested[part[one]])
        for left, right, _, weight in edges.iter_rows():
            joining.weigh(left, right, weight)
        for left, right, _, _ in edges.filter("link").iter_rows():
            joining.offer(left, right)
        home[list(joining.clusters)] = [cluster.node for cluster in joining.clusters.values()]
        self.home = home[self.node]

        # A record that reached its golden record only through other records, and also matches another golden record,
        # has several matches.
        rows, far = direct["row"].to_numpy(), direct["with"].to_numpy()
        between = np.setdiff1d(np.array(joining.between_golden, int), rows[self.home[rows] == self.home[far]])
        self.cause[between[self.asked[between]]] = _SEVERAL
        self.cause[list(joining.second_links)] = _SECOND_LINK

    def _find_uncertain(self, edges: pl.DataFrame) -> None:
        """Find what waits for a steward, because it may belong to a golden record or a larger cluster.

        One possible pair is enough for a single record. A cluster waits only if each of its records has a likely pair
        there.
        """
        size = len(self.node)
        members = np.bincount(self.home, minlength=size)
        order = np.lexsort((-self.filled, -members, ~self.linked))
        standing = np.empty(size, np.int64)
        standing[order] = np.arange(size)

        one, other = (standing[self.home[edges[end].to_numpy()]] for end in ("one", "other"))
        member = np.where(one > other, edges["one"], edges["other"])
        count = pl.lit(pl.Series(members[order])).gather(pl.col("lesser"))
        across = (
            edges.select("probability", lesser=np.maximum(one, other), greater=np.minimum(one, other), member=member)
            .filter(pl.col("lesser") != pl.col("greater"))
            .group_by("lesser", "greater")
            .agg(likely=pl.col("member").filter(pl.col("probability") >= LIKELY).n_unique())
            .filter((count == 1) | (count == pl.col("likely")))
            .sort("lesser")
        )
        waits = np.zeros(size, bool)
        for lesser, greater in order[across.select("lesser", "greater").to_numpy()].tolist():
            waits[lesser] |= not (waits[greater] or self.linked[lesser])
        self.cause[waits[self.home] & self.is_placed] = _UNCERTAIN

    def _explained(self, edges: pl.DataFrame, reason: list[pl.Expr]) -> pl.DataFrame:
        ids, placed = self.records["id"], self.is_placed
        edges = self._seen_from_records(edges)
        rows, far = edges["row"].to_numpy(), edges["with"].to_numpy()
        # The records of a cluster that waits share their candidates.
        group = np.where(self.cause == _UNCERTAIN, self.home, len(ids) + np.arange(len(ids)))
        edges = edges.with_columns(pl.Series("with", ids.gather(far)), group=group[rows], target=self.home[far])
        as_json = (
            pl.when("same")
            .then(pl.struct("with", answered="same").struct.json_encode())
            .otherwise(pl.struct("with", *reason).struct.json_encode())
        )

        reasons = (
            edges.filter(placed[rows] & placed[far] & (self.home[rows] == self.home[far]))
            .unique("row", keep="first")
            .select("row", reason=as_json)
        )
        candidates = (
            edges.filter(~placed[rows] & placed[far])
            .unique(["group", "target"], keep="first", maintain_order=True)
            .select("group", candidates=as_json)
            .group_by("group")
            .agg(candidates="[" + pl.col("candidates").head(_MOST_CANDIDATES).str.join(",") + "]")
        )
        decisions = self.records.select(
            "id",
            "row",
            golden_id=self.records["golden_id"].gather(self.home),
            cause=pl.Series(CAUSES).gather(self.cause),
            home=self.home,
            group=group,
        ).filter(self.asked)
        is_placed = pl.col("cause").is_null()
        is_new = is_placed & pl.col("golden_id").is_null()
        return (
            decisions.join(reasons, "row", "left", maintain_order="left")
            .join(candidates, "group", "left", maintain_order="left")
            .select(
                "id",
                golden_id=pl.when(is_placed).then("golden_id"),
                cluster=pl.when(is_new).then("home").rank("dense").cast(pl.Int64) - 1,
                cause="cause",
                reason="reason",
                candidates=pl.when(~is_placed).then(pl.col("candidates").fill_null("[]")),
            )
        )
