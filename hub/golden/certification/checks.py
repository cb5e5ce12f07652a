"""A domain's checks: on each contribution before it is linked, and on the golden records that result."""

import json
from dataclasses import dataclass
from typing import Self

import polars as pl
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.domains import HUB
from hub.db.statements import Statements, commas, execute
from hub.engine.state import Run
from hub.golden.channels.requests import channel_codes, open_channels
from hub.golden.scope import Scope
from hub.records.checked import StoredRecords, fields_read
from hub.schema.checks import FLAGGED, Check
from hub.schema.values import checks

statements = Statements(__file__)

_SIDES = ("link", "golden")


@dataclass(frozen=True)
class Standing:
    """The earlier values of a chunk of contributions and of their golden records, in the fields that checks read."""

    scope: Scope
    has_golden: pl.Series
    earlier: pl.DataFrame
    golden: pl.DataFrame
    is_edit: pl.Series
    """The rows of `hub` for a mastered record, which change that record as any entity's rows do."""

    @staticmethod
    def columns(scope: Scope) -> list[str]:
        """The columns that `beside` adds to the query."""
        names = fields_read(scope.domain.checks)
        return ["has_golden", *(f"{side} {name}" for side in _SIDES for name in names)] if names else []

    @staticmethod
    def beside(scope: Scope, work: Composable) -> Composable:
        if not (names := fields_read(scope.domain.checks)):
            return work
        fields = commas(SQL("{}.values ->> {}").format(Identifier(side), name) for side in _SIDES for name in names)
        where = {"location": Literal(scope.location.pk), "domain": Literal(scope.name)}
        return statements.compose("read_standing", work=work, fields=fields, **where)

    @classmethod
    def of(cls, scope: Scope, work: pl.DataFrame) -> Self | None:
        """None if the domain has no checks."""
        if not (names := fields_read(scope.domain.checks)):
            return None
        earlier, golden = (pl.DataFrame({name: work[f"{side} {name}"] for name in names}) for side in _SIDES)
        is_edit = (work["publisher"] == HUB) & scope.entity.is_mastered
        return cls(scope, work["has_golden"] == "t", earlier, golden, is_edit)

    def faults(self, check: Check, sent: pl.DataFrame) -> pl.DataFrame:
        """The contributions that fail the check, with two exceptions.

        One passes if the values that other publishers give complete it. A linked one passes if the fields that the
        check reads are unchanged, since it may be older than the check.
        """
        fields, is_same, completed = self.scope.entity.field, self.has_golden, {}
        for name in check.fields:
            earlier = self.earlier[name]
            completed[name] = sent[name].fill_null(self.golden[name].set(earlier.is_not_null(), None))
            # A reference is sent as a key and kept as an id.
            is_kept = (
                sent[name].is_null() == earlier.is_null() if fields[name].target else sent[name].eq_missing(earlier)
            )
            is_same = is_same & is_kept
        failing = checks.faults(check, fields, pl.DataFrame(completed))
        at = failing["position"]
        fails_alone = at.is_in(checks.faults(check, fields, sent)["position"].implode())
        return failing.filter((fails_alone | self.is_edit.gather(at)) & ~is_same.gather(at))


def check_goldens(run: Run, scope: Scope, first_golden: int) -> None:
    """Flag the golden records that fail a check, and warn of values for which a channel has no code."""
    parts = {"location": scope.location.pk, "domain": scope.name, "batch": run.batch.pk, "first_golden": first_golden}
    goldens = statements.compose("changed_goldens", **{name: Literal(value) for name, value in parts.items()})
    _flag(run, scope, goldens)
    for publisher in open_channels(scope):
        for name, codes in channel_codes(scope, publisher).items():
            is_list = scope.domain.fields[name].many
            given = {"publisher": publisher, "field": name, "codes": json.dumps(codes), "is_list": is_list}
            scope.sql(statements, "report_uncoded", given, goldens=goldens, faults=run.faults)


def _flag(run: Run, scope: Scope, goldens: Composable) -> None:
    failures = StoredRecords(scope.location, scope.entity).failures(scope.entity.checks, goldens)
    if failures.height:
        execute("CREATE TEMP TABLE certify_flagged (golden_id bigint, field text, message text) ON COMMIT DROP")
        run.copier.copy(Identifier("certify_flagged"), failures.sort("row").select("field", "message", golden_id="row"))
        run.flush()
        scope.sql(statements, "report_flagged", {"code": FLAGGED}, faults=run.faults)
