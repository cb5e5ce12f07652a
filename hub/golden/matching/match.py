"""The matching step of a batch: keeps the index up to date, and decides the unlinked contributions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import xxhash
from psycopg.sql import Composable

from hub.config.match_rules import LINK_FROM, REVIEW_FROM, Rule
from hub.golden.matching import store
from hub.golden.matching.arrays import Array, hashed
from hub.golden.matching.blocks import Blocks
from hub.golden.matching.decide import Decision
from hub.golden.matching.edges import edges_to_decide
from hub.golden.matching.evidence import Evidence, evidence_for, in_order, read_ids
from hub.golden.matching.interface import Judge, Pool
from hub.golden.matching.people.judge import People
from hub.golden.matching.rules import Ruled
from hub.golden.matching.things.judge import Things
from hub.models import Location, MatchIndex
from hub.schema.fields import Kind

_FORMAT = 2
"""Raise it with any change to normalising, keys or the model's fields: stored indexes are then built again."""
_GROWTH = 0.25
"""The model is learned again once this share of the domain is new or changed, which keeps the total work linear."""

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

    `contributions` selects id, publisher, key, golden_id, evidence and unsure of all that are linked or may be, and
    `changed` their ids. No link is ever taken back or moved, which is what keeps a steward's split in force.
    """
    changed_ids = read_ids(changed)
    if not len(changed_ids):
        return Matched()
    index = stored_index(location, domain)
    judge = judge_for(domain, index.model if index else None)
    evidence = evidence_for(judge, contributions)

    if index and index.added + len(changed_ids) <= _GROWTH * index.built_from:
        records = evidence.read(changed_ids)
        if records.is_empty():
            return Matched()
        pool, asked = _with_candidates(index, judge, evidence, records)
    else:
        records = evidence.read()
        if records.is_empty():
            return Matched()
        pool, model = learn(judge, records)
        store.build(location, domain.name, _signature(domain), model, pool.blocks, records["id"].to_numpy())
        asked = ~pool.linked
    if not asked.any():
        return Matched()

    edges = edges_to_decide(judge, pool, asked, domain.link_from, domain.review_from)
    records = pool.records.select("id", "publisher", "golden_id", "filled")
    del pool
    reached = records["golden_id"].gather(pl.concat([edges["left"], edges["right"]])).drop_nulls().unique().to_numpy()
    publishers = evidence.publishers(reached, domain.single_link)
    decision = Decision(records, asked, domain.single_link, publishers, domain.link_from, domain.review_from)
    decisions = decision.decide(edges, judge.reason())
    if decision.passed_over:
        message = (
            f"{decision.passed_over:,} of the records also matched another golden record, but far less well. "
            "The better match decided, and the golden records stay apart: merge them if they are one thing."
        )
        judge.notes.append(("weaker_match_passed_over", message))
    return Matched(decisions, judge.notes)


def stored_index(location: Location, domain: Matching) -> MatchIndex | None:
    """None if there is none yet, or if the domain's fields or rules have changed since it was built."""
    return MatchIndex.objects.of(location).filter(domain=domain.name, signature=_signature(domain)).first()


def judge_for(domain: Matching, model: Mapping[str, Any] | None) -> Judge:
    if domain.rules:
        return Ruled(domain.kinds, domain.rules)
    kinds = set(domain.kinds.values())
    # The person's name beside a title is its author's, unless there is a way to reach that person.
    is_work = "title" in kinds and not kinds & {"email", "phone", "address"}
    return People(domain.kinds, model) if "person_name" in kinds and not is_work else Things(domain.kinds, model)


def learn(judge: Judge, records: pl.DataFrame) -> tuple[Pool, dict[str, Any] | None]:
    """Teaches the judge a whole domain. Gives that as a pool, and the model to store."""
    judge.survey(records)
    pool = Pool(records, Blocks(judge.keys(records)))
    return pool, judge.learn(pool)


def with_stored(
    index: MatchIndex, evidence: Evidence, records: pl.DataFrame, by: Blocks
) -> tuple[pl.DataFrame, store.Entries]:
    """These records and the stored ones that hold one of these keys; and the keys with holders that are not listed."""
    ids, unlisted = store.look_up(index, by)
    return in_order([records, evidence.read(np.setdiff1d(ids, records["id"].to_numpy()))]), unlisted


def _with_candidates(index: MatchIndex, judge: Judge, evidence: Evidence, changed: pl.DataFrame) -> tuple[Pool, Array]:
    """Index the changed records, and read the stored ones that share a key with those to be decided."""
    blocks = Blocks(judge.keys(changed))
    store.add(index, blocks, changed["id"].to_numpy())
    records, unlisted = with_stored(index, evidence, changed, blocks)
    asked = records.filter(pl.col("golden_id").is_null())
    if len(asked) > changed["golden_id"].null_count():
        # Waiting records among the candidates are decided again, and need their own candidates for that.
        records, unlisted = with_stored(index, evidence, records, Blocks(judge.keys(asked)))
    return Pool(records, Blocks(judge.keys(records), unlisted)), records["id"].is_in(asked["id"].implode()).to_numpy()


def _signature(domain: Matching) -> str:
    sample = hashed(pl.Series(["assay", "a value too long to be kept inline"]), 1).tolist()
    rules = [rule.model_dump(exclude={"max_shared"}) for rule in domain.rules]
    return xxhash.xxh64_hexdigest(json.dumps([_FORMAT, sample, list(domain.kinds.items()), rules]).encode())
