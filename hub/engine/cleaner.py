"""Cleans the chunks of one table, and finds out from them how the table writes its dates and numbers."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import polars as pl

from hub.config.document import Configuration
from hub.engine import domain_values, steps
from hub.engine.input_rows import CONTROLS
from hub.engine.publisher_codes import cleaned_but_for_codes
from hub.schema.entities import OPERATION, Entity
from hub.schema.fields import Field
from hub.schema.values import Cleaned, Conventions
from hub.schema.values.amounts import CURRENCY, currencies_in
from hub.schema.values.centuries import deciding
from hub.schema.values.cleaning import clean, clean_text
from hub.schema.values.kinds import NUMBERS

TYPED = "typed:"
FAULT_COLUMNS = {"row": pl.Int64, "field": pl.String, "value": pl.String, "code": pl.String, "message": pl.String}
CONVENTION_OF = {"date": "date_order", "datetime": "date_order", "decimal": "decimal_mark", "integer": "decimal_mark"}
CHOICES = {"date_order": {"dmy", "mdy"}, "decimal_mark": {".", ","}}

CleanedRows = tuple[pl.DataFrame, pl.DataFrame]
"""The cleaned values, null where faulty, and the faults."""


@dataclass
class Cleaner:
    """In its methods, `given` has a reader's faults, and `may_wait` says that the rest of the file is still to come."""

    configuration: Configuration
    entity: Entity
    conventions: Conventions
    infer: bool
    settled: dict[str, dict[str, Any]]
    evidence: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each column, what its cells have shown so far; see `Cleaned.evidence`."""

    def settle(self, of_file: set[str]) -> None:
        """Choose each column's date order or decimal mark: by its own cells, else the file's, else the location's.

        Cells that point both ways decide nothing.
        """
        for name, of_column in self.evidence.items():
            if convention := CONVENTION_OF.get(self._kind(name)):
                seen = of_column & CHOICES[convention] or of_file & CHOICES[convention]
                if choice := seen.pop() if self.infer and len(seen) == 1 else getattr(self.conventions, convention):
                    self.settled[name] = {convention: choice} | self.settled.get(name, {})
                if self.infer and of_column == {","}:
                    self.settled[name]["dots_may_group"] = True
                if self.infer and (shown := deciding(of_column) - CHOICES[convention]):
                    self.settled[name] = {"shown": sorted(shown)} | self.settled.get(name, {})

    def without_values_of_deletes(
        self, cells: pl.DataFrame, given: pl.DataFrame | None
    ) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """A delete needs only its key, so nothing else in its row can stop it."""
        if "operation" not in cells.columns:
            return cells, given
        deletes = clean(OPERATION, cells["operation"], self.conventions).values.eq_missing("delete")
        if not deletes.any():
            return cells, given
        needed = ["key", "operation", "publisher"]
        if given is not None:
            is_delete = pl.col("row").is_in(cells["row"].filter(deletes).implode())
            given = given.filter(~is_delete | pl.col("field").is_in(needed).fill_null(True))
        others = [name for name in _value_columns(cells) if name not in needed]
        return cells.with_columns(pl.when(~deletes).then(pl.col(name)).alias(name) for name in others), given

    def clean(self, cells: pl.DataFrame, given: pl.DataFrame | None, may_wait: bool) -> CleanedRows:
        cells = self._after_steps(cells, may_wait)
        columns = [cells["row"], cells["line"]]
        found = [] if given is None else [given.with_columns(level=pl.lit("error"))]
        for name in _value_columns(cells):
            sent = cells[name]
            if given is not None:
                unreadable = given.filter(pl.col("field") == name)["row"]
                sent = sent.set(cells["row"].is_in(unreadable.implode()), None) if unreadable.len() else sent
            if sent.null_count() == sent.len():
                columns.append(sent)
                continue
            cleaned = self._clean_sent(cells, name, sent, may_wait)
            values = cleaned.values.alias(name)
            if cleaned.faults.height:
                places = cleaned.faults["row"]
                is_lenient = self.entity.is_certified and name in self.entity.field and name != "key"
                faults = cleaned.faults.with_columns(
                    row=cells["row"].gather(places),
                    field=pl.lit(name),
                    value=values.gather(places),
                    level=domain_values.LEVEL if is_lenient else pl.lit("error"),
                )
                values = values.clone().scatter(places.filter(faults["level"] == "error"), None)
                found.append(faults)
            columns.append(values)
        frame = pl.DataFrame(columns)
        all_faults = pl.concat([_no_faults(), *found], how="diagonal") if found else _no_faults()
        return frame, self._with_missing_keys(frame, all_faults)

    def _after_steps(self, cells: pl.DataFrame, may_wait: bool) -> pl.DataFrame:
        rewrites = steps.rewrites_of(self.configuration, self.entity)
        if not rewrites:
            return cells
        taken = steps.take_steps(
            rewrites, cells, lambda name, sent: self._clean_sent(cells, name, sent, may_wait).values
        )
        # The configuration writes numbers with a decimal point, whatever the file does.
        numbers = {step.field for step in rewrites if self._kind(step.field) in NUMBERS}.intersection(taken.columns)
        return taken.with_columns(
            (
                taken[name].ne_missing(cells.get_column(name, default=None))
                | cells.get_column(TYPED + name, default=False)
            ).alias(TYPED + name)
            for name in numbers
        )

    def _clean_sent(self, cells: pl.DataFrame, name: str, sent: pl.Series, may_wait: bool) -> Cleaned:
        typed = cells.get_column(TYPED + name, default=None)
        clean = partial(self._clean_column, name, typed=typed, may_wait=may_wait)
        domain = self.configuration.domains[self.entity.name] if self.entity.is_certified else None
        if domain and domain.codes_of(name):
            return cleaned_but_for_codes(domain, self.entity.field[name], cells["publisher"], sent, clean)
        return clean(sent)

    def _clean_column(self, name: str, sent: pl.Series, typed: pl.Series | None, may_wait: bool) -> Cleaned:
        described = self._field(name)
        if described is None:
            return clean_text(sent)
        conventions = self._conventions_of(name, may_wait)
        cleaned = clean(described, sent, conventions, typed)
        self.evidence[name] |= cleaned.evidence
        if not self.infer and len(currencies := currencies_in({*conventions.shown, *self.evidence[name]})) > 1:
            # These rows do not wait for the rest of their column, so they are judged by the amounts so far.
            shown = {*conventions.shown, *(CURRENCY + currency for currency in currencies)}
            cleaned = clean(described, sent, replace(conventions, shown=shown), typed)
        if self.entity.is_certified:
            return domain_values.conformed(self.configuration, self.entity, described, cleaned)
        return cleaned

    def _conventions_of(self, name: str, may_wait: bool) -> Conventions:
        # The file's own dates and numbers outrank the location's settings, so the first reading uses neither.
        tentative = replace(self.conventions, date_order=None, decimal_mark=None, tentative=True)
        conventions = tentative if may_wait else self.conventions
        return replace(conventions, **self.settled.get(name, {}))

    def _with_missing_keys(self, values: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
        if not (values["key"].has_nulls() or (values["key"] == "").any()):
            return faults
        keyless = values["key"].fill_null("") == ""
        explained = faults.filter(pl.col("field").eq("key").fill_null(True))
        source = self.entity.field["key"].computed_from
        missing = values.filter(keyless).select(
            "row",
            field=pl.lit("key"),
            code=pl.lit("missing_key"),
            level=pl.lit("error"),
            message=pl.lit(f"The row has no key{f' and no {source}' if source else ''}. Give each record its own."),
        )
        return pl.concat([faults, missing.join(explained, on="row", how="anti")], how="diagonal")

    def _field(self, name: str) -> Field | None:
        return CONTROLS.get(name) or self.entity.field.get(name)

    def _kind(self, name: str) -> str:
        described = self._field(name)
        return described.kind if described else "text"


@cache
def _no_faults() -> pl.DataFrame:
    return pl.DataFrame(schema={**FAULT_COLUMNS, "level": pl.String})


def _value_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in ("row", "line") and not name.startswith(TYPED)]
