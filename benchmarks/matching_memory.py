"""Matches a labelled set as one first batch, in memory and without a database."""

import os

import django
import polars as pl

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
django.setup()

from hub.config.match_rules import LINK_FROM  # noqa: E402
from hub.golden.matching import training  # noqa: E402
from hub.golden.matching.decide import Decision  # noqa: E402
from hub.golden.matching.edges import edges_to_decide, ends, find_edges  # noqa: E402
from hub.golden.matching.evidence import prepared  # noqa: E402
from hub.golden.matching.match import Matching, judge_for, learn  # noqa: E402


class InMemory:
    def __init__(self, labelled, weights=None):
        """`weights` replace those of the judge of things, by style."""
        self.labelled, self.domain = labelled, Matching("thing", labelled.kinds)
        self.judge = judge_for(self.domain, None)
        if weights:
            self.judge.weights = weights[self.judge.roles.style]
        records = labelled.records
        self.records = (records if "publisher" in records else records.with_columns(publisher=pl.lit("a"))).sort(
            "publisher", "key"
        )
        own = self.records.select("publisher", "key", id=pl.int_range(pl.len()), golden_id=pl.lit(None, pl.Int64))
        values = self.records.select(*labelled.kinds)
        self.pool, _ = learn(self.judge, prepared(own, values, self.judge.prepare))
        self.everything = ~self.pool.linked

    def links(self):
        thresholds = self.domain.link_from, self.domain.review_from
        self.edges = edges_to_decide(self.judge, self.pool, self.everything, *thresholds)
        decided = Decision(self.pool.records, self.everything, (), [], *thresholds).decide(
            self.edges, self.judge.reason()
        )
        return dict(decided.select(self.records["key"], "cluster").drop_nulls().rows())

    def answer(self, count, at_once=20):
        """As a steward who knows the labels, and cannot tell where they are silent."""
        keys, pool = self.records["key"], self.pool
        while len(pool.answers) < count:
            asked = training.questions(pool, find_edges(self.judge, pool, self.everything), at_once, LINK_FROM)
            if asked.is_empty():
                break
            one, other = ends(asked)
            same = self.labelled.are_same(keys.gather(one), keys.gather(other))
            given = pl.DataFrame([one, other, same], pool.answers.schema, orient="col")
            pool.answers = pl.concat([pool.answers, given])
            pool.lesson = training.teach(self.judge, pool)
        return self

    def accuracy(self):
        return self.labelled.accuracy(self.links())
