"""The matching step of a batch: keeps the index up to date, and decides the unlinked contributions."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import xxhash
from psycopg.sql import Composable

from hub.config.match_rules import LINK_FROM, REVIEW_FROM, Rule
from hub.db.packed import read_ids
from hub.golden.matching import store
from hub.golden.matching.answers import NO_ANSWERS, partners, read_answers
from hub.golden.matching.arrays import Array, hashed
from hub.golden.matching.blocks import NONE_UNLISTED, Blocks
from hub.golden.matching.decide import Decision
from hub.golden.matching.edges import edges_to_decide, ends
from hub.golden.matching.evidence import evidence_for, in_order, prepared
from hub.golden.matching.interface import Judge, Pool
from hub.golden.matching.kinds import guessed
from hub.golden.matching.lesson import Lesson
from hub.golden.matching.people.judge import People
from hub.golden.matching.rules import Ruled
from hub.golden.matching.things.judge import Things
from hub.golden.matching.training import teach
from hub.models import Location, MatchIndex
from hub.schema.fields import Kind

_FORMAT = 3
"""Raise it with any change to normalising, keys or the model's fields: stored indexes are then built again."""
_GROWTH = 0.25
"""The model is learned again once this share of the domain is new or changed, which keeps the total work linear."""
_MANY_LINKED, _MANY_ASKED = 200, 20_000
_TAUGHT_BY = 2000
"""The latest answers that are learned from after each new one."""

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
    answers: Composable | None = None
    """Selects `one`, `other` and `same`: two contributions' ids and what a steward said of them, the oldest first."""


@dataclass(frozen=True)
class Matched:
    decisions: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_DECISIONS))
    """`id`, and one of `golden_id` (link), `cluster` (create) and `cause` (quarantine); `reason` and `candidates`."""
    notes: list[tuple[str, str]] = field(default_factory=list)
    likely_unlinked: int = 0
    """The decided records that may well be a duplicate of one that they were not linked to."""


class Matcher:
    """A domain's judge, with its stored model and index, and its contributions.

    `contributions` selects id, publisher, key, golden_id, evidence and unsure of all that are linked or may be.
    """

    def __init__(self, location: Location, domain: Matching, contributions: Composable) -> None:
        self.location, self.domain = location, domain
        self.index = MatchIndex.objects.of(location).filter(domain=domain.name, signature=_signature(domain)).first()
        """None if there is none yet, or if the domain's fields or rules have changed since it was built."""
        model = (self.index.model if self.index else None) or {}
        self.judge = judge_for(domain, model)
        self.lesson = Lesson(**model.get("lesson", {}))
        self.evidence = evidence_for(self.judge, domain.kinds, contributions)

    @cached_property
    def answers(self) -> pl.DataFrame:
        return read_answers(self.domain.answers)

    def learn(self, records: pl.DataFrame) -> tuple[Pool, dict[str, Any]]:
        """Teaches the judge the whole domain. Gives that as a pool, and the model to store."""
        pool, model = learn(self.judge, records)
        pool.answers = self.answers
        pool.lesson = teach(self.judge, pool)
        return pool, model | {"lesson": asdict(pool.lesson)}

    def rebuild(self, records: pl.DataFrame) -> tuple[Pool, store.NewIndex]:
        pool, model = self.learn(records)
        ids = records["id"].to_numpy()
        return pool, store.NewIndex(self.location, self.domain.name, _signature(self.domain), model, pool.blocks, ids)

    def pool(self, records: pl.DataFrame, unlisted: store.Entries = NONE_UNLISTED, bound: bool = True) -> Pool:
        blocks = Blocks(self.judge.keys(records), unlisted)
        return Pool(records, blocks, self.answers if bound else NO_ANSWERS, self.lesson)

    def with_stored(self, index: MatchIndex, records: pl.DataFrame, bound: bool = True) -> Pool:
        """`records`, and the stored ones that share a key with one of them or, if `bound`, an answer."""
        answered = records["id"].to_numpy() if bound else np.zeros(0, np.int64)
        near, unlisted = self._near(index, Blocks(self.judge.keys(records)), answered)
        return self.pool(self._with(records, near), unlisted, bound)

    def with_candidates(self, index: MatchIndex, changed: pl.DataFrame) -> tuple[Pool, Array] | None:
        """Index the changed records, and read the candidates of those that are to be decided. None if there are none.

        Those are the changed records without a link, and the waiting ones that share a key with any changed one.
        """
        blocks, ids = Blocks(self.judge.keys(changed)), changed["id"].to_numpy()
        store.add(index, blocks, ids)
        asked = changed.filter(pl.col("golden_id").is_null())
        if len(changed) - len(asked) >= _MANY_LINKED:
            self._keep_keys_of_waiting(blocks, ids)
        near, unlisted = self._near(index, blocks, ids)
        waiting = self.evidence.unlinked(np.setdiff1d(near, ids))
        if len(waiting) or len(asked) < len(changed):
            changed = self._with(changed, waiting)
            if (asked := changed.filter(pl.col("golden_id").is_null())).is_empty():
                return None
            near, unlisted = self._near(index, Blocks(self.judge.keys(asked)), asked["id"].to_numpy())
        records = self._with(changed, near)
        return self.pool(records, unlisted), records["id"].is_in(asked["id"].implode()).to_numpy()

    def decide(self, pool: Pool, asked: Array) -> Matched:
        """Any thread may call it. It uses the pool up."""
        if not asked.any():
            return Matched()
        judge, domain = self.judge, self.domain
        edges = edges_to_decide(judge, pool, asked, domain.link_from, domain.review_from)
        records = pool.records.select("id", "publisher", "golden_id", "filled")
        pool.release()
        reached = records["golden_id"].gather(pl.concat([edges["left"], edges["right"]])).drop_nulls().unique()
        publishers = self.evidence.publishers(reached.to_numpy(), domain.single_link)
        decision = Decision(records, asked, domain.single_link, publishers, domain.link_from, domain.review_from)
        decisions = decision.decide(edges, judge.reason())
        if decision.passed_over:
            message = (
                f"{decision.passed_over:,} of the records also matched another golden record, but far less well. "
                "The better match decided, and the golden records stay apart: merge them if they are one thing."
            )
            judge.notes.append(("weaker_match_passed_over", message))
        return Matched(decisions, sorted(set(judge.notes)), decision.likely_unlinked)

    def _keep_keys_of_waiting(self, blocks: Blocks, ids: Array) -> None:
        """The keys of many records reach most of the index. Where few records wait, only theirs need a look-up."""
        if len(waiting := np.setdiff1d(self.evidence.unlinked(), ids)) <= len(ids):
            blocks.keep_shared(Blocks(self.judge.keys(self.evidence.read(waiting))))

    def _near(self, index: MatchIndex, blocks: Blocks, ids: Array) -> tuple[Array, store.Entries]:
        """The records that hold one of these keys, or share an answer with one of these ids."""
        near, unlisted = store.look_up(index, blocks)
        return np.concatenate([near, partners(self.answers, ids)]), unlisted

    def _with(self, records: pl.DataFrame, ids: Array) -> pl.DataFrame:
        others = np.setdiff1d(ids, records["id"].to_numpy())
        return in_order([records, self.evidence.read(others)] if len(others) else [records])


def match(
    location: Location,
    domain: Matching,
    contributions: Composable,
    changed: Composable,
    at_hand: Iterable[pl.DataFrame] = (),
    place_alone: Callable[[pl.Series], None] | None = None,
) -> Matched:
    """Decide the changed contributions that have no link, and the waiting ones that they bear on.

    `changed` selects their ids. No link is ever taken back or moved, which is what keeps a steward's split in force.
    `at_hand` are further new ones from `prepare_unlinked`, which neither of the two selects.
    Of many records, those without any candidate may be given to `place_alone` instead, by their ids. It can store them
    while the others are compared.
    """
    changed_ids, parts = read_ids(changed), list(at_hand)
    if not (count := len(changed_ids) + sum(map(len, parts))):
        return Matched()
    matcher = Matcher(location, domain, contributions)
    index = matcher.index
    if index and index.added + count > _GROWTH * index.built_from:
        index = None
    records = in_order([matcher.evidence.read(changed_ids if index else None), *parts])
    del parts
    if records.is_empty():
        return Matched()
    new_index = None
    if not index:
        pool, new_index = matcher.rebuild(records)
        asked = ~pool.linked
    elif found := matcher.with_candidates(index, records):
        pool, asked = found
    else:
        return Matched()
    del records
    alone = np.zeros_like(asked)
    if place_alone and asked.sum() >= _MANY_ASKED:
        alone = asked & matcher.judge.lonely(pool) & ~pool.holding(*ends(pool.answered))
    ids = pool.records["id"].filter(alone)
    # A thread does what needs the processor, while this one keeps PostgreSQL at work.
    with ThreadPoolExecutor(1, thread_name_prefix="decide") as thread:
        packed = thread.submit(new_index.pack) if new_index else None
        decided = thread.submit(matcher.decide, pool, asked & ~alone)
        if place_alone:
            place_alone(ids)
        if new_index and packed:
            packed.result()
            new_index.save()
        return decided.result()


def prepare_unlinked(domain: Matching, own: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """Records for `match`, from their `id`, `publisher` and `key`, and a column for each field."""
    judge = judge_for(domain, None)
    own = own.select("id", "publisher", "key", golden_id=pl.lit(None, pl.Int64))
    return prepared(own, pl.DataFrame([values[name] for name in judge.fields]), judge.prepare)


def relearn(location: Location, domain: Matching, contributions: Composable, whole: bool = False) -> None:
    """Store what the answers teach. With `whole`, or without an index, learn the rest of the model again too."""
    matcher = Matcher(location, domain, contributions)
    if whole or not (index := matcher.index):
        if len(records := matcher.evidence.read()):
            _, new_index = matcher.rebuild(records)
            new_index.pack()
            new_index.save()
    elif matcher.judge.is_learned:
        matcher.answers = latest = matcher.answers.drop_nulls("same").tail(_TAUGHT_BY)
        records = matcher.evidence.read(np.union1d(latest["one"], latest["other"]))
        lesson = teach(matcher.judge, matcher.with_stored(index, records))
        index.model = (index.model or {}) | {"lesson": asdict(lesson)}
        index.save(update_fields=["model"])


def judge_for(domain: Matching, model: Mapping[str, Any] | None) -> Judge:
    if domain.rules:
        return Ruled(domain.kinds, domain.rules)
    by_field = guessed(domain.name, domain.kinds)
    kinds = set(by_field.values())
    # The person's name beside a title is its author's, unless there is a way to reach that person.
    is_work = "title" in kinds and not kinds & {"email", "phone", "address"}
    return People(by_field, model) if "person_name" in kinds and not is_work else Things(by_field, model)


def learn(judge: Judge, records: pl.DataFrame) -> tuple[Pool, dict[str, Any]]:
    """Teaches the judge a whole domain. Gives that as a pool, and the model to store."""
    judge.survey(records)
    pool = Pool(records, Blocks(judge.keys(records)))
    return pool, judge.learn(pool)


def _signature(domain: Matching) -> str:
    sample = hashed(pl.Series(["assay", "a value too long to be kept inline"]), 1).tolist()
    rules = [rule.model_dump(exclude={"max_shared"}) for rule in domain.rules]
    return xxhash.xxh64_hexdigest(json.dumps([_FORMAT, sample, list(domain.kinds.items()), rules]).encode())
