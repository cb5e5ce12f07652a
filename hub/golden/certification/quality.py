"""Cleans a chunk of contributions, and takes it through its domain's steps and checks."""

from collections.abc import Iterator, Mapping

import polars as pl
from django.conf import settings
from django.utils.module_loading import import_string

from hub.config import steps
from hub.config.domains import Domain
from hub.engine.attributes import attributes_as_json
from hub.engine.domain_values import conformed
from hub.engine.publisher_codes import translated
from hub.engine.steps import rewritten
from hub.errors import Refused, unknown
from hub.golden.certification.checks import Standing
from hub.golden.scope import Scope
from hub.golden.standardise import standardised
from hub.schema.checks import FAILED, Requirement
from hub.schema.fields import Field
from hub.schema.values import Cleaned, Conventions, checks
from hub.schema.values.cleaning import clean

INVALID = "_invalid"
"""The column in which a Python step says why a row belongs in quarantine."""


class SentValues:
    """Each field's sound values, null where there is none, and beside them the text of the malformed ones."""

    def __init__(self, scope: Scope, sent: Mapping[str, pl.Series], publishers: pl.Series | None = None) -> None:
        """Without `publishers`, the values are in the hub's own codes."""
        self.scope = scope
        self.fields = {field.name: field for field in scope.entity.declared}
        self.nothing = pl.repeat(None, len(next(iter(sent.values()))), dtype=pl.String, eager=True)
        self.values: dict[str, pl.Series] = {}
        self.malformed: dict[str, pl.Series] = {}
        self.defaulted: dict[str, pl.Series] = {}
        self.failures: list[tuple[list[str], pl.Series]] = []
        """For each check, the fields that it reads and its messages. A Python step names no field."""
        self._unknown_codes: dict[str, pl.Series] = {}
        for name, cells in sent.items():
            if publishers is not None and scope.domain.codes_of(name):
                cells, is_unknown = translated(scope.domain, self.fields[name], publishers, cells)
                self._unknown_codes[name] = self._where(is_unknown, cells)
            self._write(name, cells)
        # A mastered record keeps its values as its entity has always stored them.
        for name in () if scope.entity.is_mastered else sent:
            self.values[name] = standardised(self.fields[name].kind, self.values[name], self._regions())

    def certified(self, identities: pl.DataFrame, standing: Standing | None = None) -> pl.DataFrame:
        """The columns values, unsure, cause and message."""
        self.take_steps(identities)
        self.take_checks(standing)
        missing = self._joined(list(self._missing()))
        failed = self._joined([messages for _, messages in self.failures])
        unsure = {
            name: self.malformed[name].fill_null(self._where(self.defaulted.get(name), "")) for name in self.values
        }
        values = pl.DataFrame(self.values)
        return pl.DataFrame(
            {
                "values": values.select(attributes_as_json(values, values.columns)).to_series(),
                "unsure": self._as_sparse_json(unsure),
                "cause": self._where(failed.is_not_null(), FAILED).fill_null(
                    self._where(missing.is_not_null(), "missing_value")
                ),
                "message": self._joined([missing, failed]),
            }
        )

    def take_steps(self, identities: pl.DataFrame, without: tuple[type, ...] = ()) -> None:
        """`identities` has each row's publisher and key."""
        for step in self.scope.domain.steps:
            if not isinstance(step, without):
                self._take(step, identities)

    def take_checks(self, standing: Standing | None = None) -> None:
        """Call this after the steps. Warnings and `unique` apply to golden records only, and are skipped here."""
        values = pl.DataFrame(self.values)
        for check in self.scope.domain.checks:
            if check.level == "error":
                found = standing.faults(check, values) if standing else checks.faults(check, self.fields, values)
                self._fail(check, found)

    def faults(self, name: str) -> pl.DataFrame:
        """The row, code and message of each malformed value of a field."""
        return self._clean(self.fields[name], self.malformed[name]).faults

    def invalid_fields(self, row: int) -> set[str]:
        """The fields of this row that failed validation: all of them, if a Python step turned the row down."""
        return {name for fields, messages in self.failures if messages[row] for name in fields[:1] or self.fields}

    def _take(self, step: steps.Step, identities: pl.DataFrame) -> None:
        match step:
            case steps.Case() | steps.Lookup() | steps.Default():
                changed = rewritten(step, lambda name: self._as_sent(name).fill_null(""))
                if isinstance(step, steps.Default):
                    self.defaulted[step.field] = changed.is_not_null()
                self._rewrite(step.field, changed)
            case steps.Standardise(field=name, like="country"):
                countries = self._clean(Field(name, "country"), self.values[name])
                self._rewrite(name, countries.values)
            case steps.Standardise(field=name, like=kind):
                self._rewrite(name, standardised(kind, self.values[name], self._regions()))
            case steps.Python(name=name):
                self._call(name, identities)
            case steps.Validate():
                self._fail(step, checks.faults(step, self.fields, pl.DataFrame(self.values)))

    def _fail(self, check: Requirement, faults: pl.DataFrame) -> None:
        self.failures.append((check.fields, self.nothing.clone().scatter(faults["position"], faults["message"])))

    def _call(self, name: str, identities: pl.DataFrame) -> None:
        if name not in settings.ASSAY_STEPS:
            raise unknown("Python step", name, settings.ASSAY_STEPS)
        given = identities.with_columns(values.alias(field) for field, values in self.values.items())
        try:
            result = import_string(settings.ASSAY_STEPS[name])(given)
            if not result.select(identities.columns).equals(identities):
                raise ValueError("it must give back the same rows, in the same order")
            columns = {column.name: column.cast(pl.String) for column in result}
        except Exception as error:
            raise Refused("step_failed", f"The Python step '{name}' failed: {type(error).__name__}: {error}") from error
        for field in self.values.keys() & columns.keys():
            if not columns[field].equals(self.values[field]):
                self._write(field, columns[field].fill_null(self.malformed[field]))
        self.failures.append(([], columns.get(INVALID, self.nothing)))

    def _missing(self) -> Iterator[pl.Series]:
        for name, values in self.values.items():
            if self.fields[name].required and values.has_nulls():
                malformed = f"Its {name}, '" + self.malformed[name] + "', is malformed, and required. Correct it."
                absent = f"Its {name} is missing. Every {self.scope.name} needs one."
                yield self._where(values.is_null(), malformed.fill_null(absent))

    def _clean(self, field: Field, cells: pl.Series) -> Cleaned:
        location = self.scope.configuration.location
        cleaned = clean(field, cells, Conventions(location.date_order, location.decimal_mark, location.country))
        return conformed(self.scope.configuration, self.scope.entity, field, cleaned)

    def _write(self, name: str, cells: pl.Series) -> None:
        cleaned = self._clean(self.fields[name], cells)
        faulty = cleaned.faults["row"]
        self.malformed[name] = self.nothing.clone().scatter(faulty, cleaned.values.gather(faulty))
        if (unknown := self._unknown_codes.get(name)) is not None:
            # A code that is not in its publisher's table counts as malformed, even if the field would accept it, unless
            # a step has replaced it.
            is_unknown = unknown.str.to_lowercase() == cells.str.to_lowercase()
            self.malformed[name] = self._where(is_unknown, unknown).fill_null(self.malformed[name])
        self.values[name] = self._where(self.malformed[name].is_null() & (cleaned.values != ""), cleaned.values)

    def _rewrite(self, name: str, changed: pl.Series) -> None:
        """Null leaves a value alone."""
        self._write(name, changed.fill_null(self._as_sent(name)))

    def _as_sent(self, name: str) -> pl.Series:
        return self.values[name].fill_null(self.malformed[name])

    def _regions(self) -> pl.Series:
        """The record's own country, else the location's."""
        own = next(
            (values for name, values in self.values.items() if self.fields[name].kind == "country"), self.nothing
        )
        country = self.scope.configuration.location.country
        return own.fill_null(country) if country else own

    def _where(self, holds: pl.Series | None, text: pl.Series | str) -> pl.Series:
        if holds is None:
            return self.nothing
        return pl.select(pl.when(pl.lit(holds)).then(pl.lit(text))).to_series()

    def _joined(self, messages: list[pl.Series]) -> pl.Series:
        if not (messages := [each for each in messages if each.null_count() < len(each)]):
            return self.nothing
        joined = pl.select(pl.concat_str(map(pl.lit, messages), separator=" ", ignore_nulls=True)).to_series()
        return self._where(joined != "", joined)

    def _as_sparse_json(self, columns: Mapping[str, pl.Series]) -> pl.Series:
        if not (used := {name: each for name, each in columns.items() if each.null_count() < len(each)}):
            return self.nothing
        has_any = pl.select(pl.any_horizontal(pl.lit(each).is_not_null() for each in used.values())).to_series()
        return self._where(has_any, pl.DataFrame(used).to_struct().struct.json_encode())


def rewritten_fields(domain: Domain) -> list[str]:
    """The fields in which a step could repair a malformed value."""
    if any(isinstance(step, steps.Python) for step in domain.steps):
        return list(domain.fields)
    return [step.field for step in domain.steps if isinstance(step, steps.Lookup | steps.Case)]
