"""Calls matching as certification does, on a table of contributions of its own."""

import json
from dataclasses import replace
from itertools import count

import polars as pl
from django.db import transaction
from psycopg.sql import SQL, Identifier

from hub.config.match_rules import Rule
from hub.db.statements import database, execute
from hub.golden.matching.match import Matching, match, relearn
from hub.golden.matching.probe import Probe

_numbers = count()


class Ledger:
    def __init__(self, location, kinds, rules=(), single_link=()):
        self.location, name = location, f"ledger_{next(_numbers)}"
        self.domain = Matching(name, kinds, [Rule(**rule) for rule in rules], frozenset(single_link))
        self.answers = []
        self.table, self.batch, self.next_golden = Identifier(name), 0, 1
        self.run(
            "CREATE TEMPORARY TABLE {table} (id bigserial PRIMARY KEY, publisher text, key text, golden_id bigint,"
            " evidence jsonb, batch int, cause text, reason jsonb, candidates jsonb, UNIQUE (key))"
        )

    def run(self, statement, **values):
        return execute(SQL(statement).format(table=self.table), values or None)

    def send(self, records, publisher="crm"):
        """One batch: a frame with `key`, or {key: fields}."""
        if isinstance(records, dict):
            rows = [(key, fields.get("publisher", publisher), json.dumps(fields)) for key, fields in records.items()]
            sent = pl.DataFrame(rows, ["key", "publisher", "evidence"], orient="row")
        else:
            fields = pl.struct(pl.exclude("key", "cluster")).struct.json_encode()
            sent = records.select(
                "key", publisher=records.get_column("publisher", default=pl.lit(publisher)), evidence=fields
            )
        self.batch += 1
        with transaction.atomic():
            self._copy(sent)
            self.run(
                "INSERT INTO {table} (key, publisher, evidence, batch)"
                " SELECT key, publisher, evidence::jsonb, %(batch)s FROM sent"
                " ON CONFLICT (key) DO UPDATE SET evidence = excluded.evidence, batch = excluded.batch",
                batch=self.batch,
            )
            self.matched = self.match()
            self._apply(self.matched.decisions)
        return self

    def answer(self, pairs):
        """From (key, key, same)."""
        self.answers += [SQL("({}, {}, {}::boolean)").format(self.id(a), self.id(b), same) for a, b, same in pairs]
        answers = SQL("SELECT * FROM (VALUES {}) AS given (one, other, same)").format(SQL(", ").join(self.answers))
        self.domain = replace(self.domain, answers=answers)
        with transaction.atomic():
            relearn(self.location, self.domain, self.contributions)
        return self

    @property
    def probe(self):
        return Probe(self.location, self.domain, self.contributions)

    @property
    def contributions(self):
        return SQL("SELECT id, publisher, key, golden_id, evidence, NULL::jsonb AS unsure FROM {}").format(self.table)

    def match(self):
        changed = SQL("SELECT id FROM {} WHERE batch = {}").format(self.table, self.batch)
        return match(self.location, self.domain, self.contributions, changed)

    def _apply(self, decisions):
        golden_id = pl.coalesce("golden_id", pl.col("cluster") + self.next_golden)
        self._copy(decisions.select("id", "cause", "reason", "candidates", golden_id=golden_id))
        self.next_golden += len(decisions)
        self.run(
            "UPDATE {table} AS kept SET golden_id = sent.golden_id::bigint, cause = sent.cause,"
            " reason = sent.reason::jsonb, candidates = sent.candidates::jsonb"
            " FROM sent WHERE kept.id = sent.id::bigint"
        )

    def _copy(self, frame):
        execute("DROP TABLE IF EXISTS sent")
        execute(f"CREATE TEMPORARY TABLE sent ({', '.join(f'{name} text' for name in frame.columns)})")
        with database().cursor().copy("COPY sent FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False))

    def id(self, key):
        return self.run("SELECT id FROM {table} WHERE key = %(key)s", key=key).fetchone()[0]

    @property
    def golden(self):
        return dict(self.run("SELECT key, golden_id FROM {table} WHERE golden_id IS NOT NULL"))

    @property
    def groups(self):
        """The keys of each golden record, such as {"a b", "c"}."""
        keys = "SELECT string_agg(key, ' ' ORDER BY key) FROM {table} WHERE golden_id IS NOT NULL GROUP BY golden_id"
        return {group for (group,) in self.run(keys)}

    @property
    def waiting(self):
        return dict(self.run("SELECT key, cause FROM {table} WHERE golden_id IS NULL"))

    def reason(self, key):
        return json.loads(self.run("SELECT reason FROM {table} WHERE key = %(key)s", key=key).fetchone()[0])

    def candidates(self, key):
        (found,) = self.run("SELECT candidates FROM {table} WHERE key = %(key)s", key=key).fetchone()
        keys = dict(self.run("SELECT id, key FROM {table}"))
        return [keys[candidate["with"]] for candidate in json.loads(found)]
