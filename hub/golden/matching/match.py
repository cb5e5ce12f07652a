"""The matching step of a batch: keeps the index up to date, and decides the unlinked contributions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import xxhash
from psycopg.sql import Composable

from hub.config.match_rules import LINK_FROM, REVIEW_FROM, Rule
from hub.golden.matching import store
from hub.golden.matching.arrays import Array, components, hashed, runs, steps
from hub.golden.matching.blocks import Blocks, all_pairs, pack, unpack
from hub.golden.matching.by_model import Learned
from hub.golden.matching.by_rules import Ruled
from hub.golden.matching.decide import Decision
from hub.golden.matching.evidence import Evidence, in_order, read_ids
from hub.golden.matching.interface import Judge
from hub.models import Location, MatchIndex
from hub.schema.fields import Kind

_FORMAT = 1
"""Raise it with any change to normalising, keys or the model's fields: stored indexes are then built again."""
_GROWTH = 0.25
"""The model is learned again once this share of the domain is new or changed, which keeps the total work linear."""
_COMPLETED_UP_TO = 12

_DECISIONS = dict.fromkeys(("id", "golden_id", "cluster"), pl.Int64) | dict.fromkeys(
    ("cause", "reason", "candidates"), pl.String
)


@dataclass(frozen=True)
class Matching:
    name: str
    kinds: Mapping[str, Kind]
    rules: Sequence[Rule] = ()
    single_link: frozenset[str] = frozenset()
    """The publishers that may have only one record in a golden record."""
    link_from: float = LINK_FROM
    review_from: float = REVIEW_FROM


@dataclass(frozen=True)
class Matched:
    decisions: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_DECISIONS))
    """`id`, and one of `golden_id` (link), `cluster` (create) and `cause` (quarantine); `reason` and `candidates`."""
    notes: list[tuple[str, str]] = field(default_factory=list)


def match(location: Location, domain: Matching, contributions: Composable, changed: Composable) -> Matched:
    """Decide the changed contributions that have no link, and the waiting ones that they bear on.

    `contributions` selects id, publisher, key, golden_id and evidence of all that are linked or may be, and `changed`
    their ids. No link is ever taken back or moved, which is what keeps a steward's split in force.
    """
    changed_ids = read_ids(changed)
    if not len(changed_ids):
        return Matched()
    signature = _signature(domain)
    index = MatchIndex.objects.of(location).filter(domain=domain.name, signature=signature).first()
    stored = index.model if index else None
    judge: Judge = Ruled(domain.kinds, domain.rules) if domain.rules else Learned(domain.kinds, stored)
    evidence = Evidence(contributions, judge.fields, judge.prepare)

    if index and index.added + len(changed_ids) <= _GROWTH * index.built_from:
        records = evidence.read(changed_ids)
        if records.is_empty():
            return Matched()
        records, blocks, asked = _with_candidates(index, judge, evidence, records)
    else:
        records = evidence.read()
        if records.is_empty():
            return Matched()
        judge.survey(records)
        blocks, asked = Blocks(judge.keys(records)), records["golden_id"].is_null().to_numpy()
        store.build(location, domain.name, signature, judge.learn(records, blocks), blocks, records["id"].to_numpy())
    if not asked.any():
        return Matched()

    edges = _edges(domain, judge, records, blocks, asked)
    records = records.select("id", "publisher", "golden_id", "filled")
    del blocks
    reached = records["golden_id"].gather(pl.concat([edges["left"], edges["right"]])).drop_nulls().unique().to_numpy()
    decision = Decision(
        records,
        asked,
        domain.single_link,
        evidence.publishers(reached, domain.single_link),
        domain.link_from,
        domain.review_from,
    )
    decisions = decision.decide(edges, judge.reason())
    if decision.passed_over:
        message = (
            f"{decision.passed_over:,} of the records also matched another golden record, by a later rule or far less "
            "well. The better match decided, and the golden records stay apart: merge them if they are one thing."
        )
        judge.notes.append(("weaker_match_passed_over", message))
    return Matched(decisions, judge.notes)


def _with_candidates(
    index: MatchIndex, judge: Judge, evidence: Evidence, changed: pl.DataFrame
) -> tuple[pl.DataFrame, Blocks, Array]:
    """Index the changed records, and read the stored ones that share a key with those to be decided."""
    blocks = Blocks(judge.keys(changed))
    store.add(index, blocks, changed["id"].to_numpy())

    def widened(records: pl.DataFrame, by: Blocks) -> tuple[pl.DataFrame, store.Entries]:
        ids, unlisted = store.look_up(index, by)
        return in_order([records, evidence.read(np.setdiff1d(ids, records["id"].to_numpy()))]), unlisted

    records, unlisted = widened(changed, blocks)
    asked = records.filter(pl.col("golden_id").is_null())
    if len(asked) > changed["golden_id"].null_count():
        # Waiting records among the candidates are decided again, and need their own candidates for that.
        records, unlisted = widened(records, Blocks(judge.keys(asked)))
    return records, Blocks(judge.keys(records), unlisted), records["id"].is_in(asked["id"].implode()).to_numpy()


def _edges(domain: Matching, judge: Judge, records: pl.DataFrame, blocks: Blocks, asked: Array) -> pl.DataFrame:
    linked = records["golden_id"].is_not_null().to_numpy()

    def compare(left: Array, right: Array) -> pl.DataFrame:
        wanted = (asked[left] | asked[right]) & (asked | linked)[left] & (asked | linked)[right]
        left, right = left[wanted], right[wanted]
        return pl.concat(judge.compare(records, blocks, left[part], right[part]) for part in steps(len(left), 100_000))

    left, right = blocks.pairs(asked, linked, judge.plausible(records))
    edges = compare(left, right)

    # A chain of links may join two records that were never compared, and that are plainly different.
    links = edges.filter(pl.col("probability") >= domain.link_from)
    part = components(len(records), links["left"].to_numpy(), links["right"].to_numpy())
    one, other = edges["left"].to_numpy(), edges["right"].to_numpy()
    # Of the unlikely pairs, only those within a cluster that may form have a say.
    inside = (part[one] == part[other]) | linked[one] | linked[other]
    edges = edges.filter(pl.Series(inside) | (pl.col("probability") >= domain.review_from))
    rows = np.argsort(part, kind="stable")
    starts, lengths = runs(part[rows])
    small = (lengths > 2) & (lengths <= _COMPLETED_UP_TO)
    if not small.any():
        return edges
    within = np.concatenate([pack(*pairs) for pairs in all_pairs(rows, starts[small], lengths[small])])
    return pl.concat(
        [
            edges,
            compare(*unpack(np.setdiff1d(within, pack(left, right)[part[left] == part[right]], assume_unique=True))),
        ]
    )


def _signature(domain: Matching) -> str:
    sample = hashed(pl.Series(["assay", "a value too long to be kept inline"]), 1).tolist()
    rules = [rule.model_dump(exclude={"max_shared"}) for rule in domain.rules]
    return xxhash.xxh64_hexdigest(json.dumps([_FORMAT, sample, sorted(domain.kinds.items()), rules]).encode())
