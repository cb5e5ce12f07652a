"""For the rules that have one: a test in Polars of the rows that surely keep the rule.

A counterpart rejects nothing. A row that might break the rule goes through the plan, which has the messages.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from hub.engine import rules
from hub.engine.fast_path.resolver import Resolved
from hub.engine.fast_path.seen_values import SeenValues
from hub.records.checked import fields_read
from hub.schema.fields import Field
from hub.schema.values import checks
from hub.schema.values.lists import as_cells


@dataclass(frozen=True)
class Rows:
    values: pl.DataFrame
    """Cleaned text, by field."""
    resolved: Resolved
    may_create: bool
    seen: Mapping[str, SeenValues]
    """For each field that a check wants unique."""


@dataclass(frozen=True)
class Verdict:
    """Which rows surely keep a rule."""

    as_new: pl.Series | bool = True
    """If the row makes a new record, in which each field that it leaves out is empty."""
    as_unchanged: pl.Series | bool = True
    """If the row changes nothing in a stored record, whose other fields may hold anything."""


def _renames_are_free(rule: rules.RenamesAreFree, rows: Rows) -> Verdict:
    keeps_key = "new_key" not in rows.values.columns or rows.values["new_key"].is_null()
    return Verdict(keeps_key, keeps_key)


def _only_as_allowed(rule: rules.OnlyAsAllowed, rows: Rows) -> Verdict:
    return Verdict(as_new=rows.may_create)


def _required(rule: rules.Required, rows: Rows) -> Verdict:
    name = rule.field.name
    return Verdict(as_new=name in rows.values.columns and rows.values[name].fill_null("") != "")


def _clear_local_time(rule: rules.ClearLocalTime, rows: Rows) -> Verdict:
    name = rule.field.name
    if name not in rows.values.columns:
        return Verdict()
    is_clear = rows.resolved.stored[name].is_not_null() | (rows.values[name].fill_null("") == "")
    return Verdict(is_clear, is_clear)


def _in_order(rule: rules.InOrder, rows: Rows) -> Verdict:
    """A stored record has its times in order already."""
    stored = rows.resolved.stored
    if not {rule.first.name, rule.second.name} <= set(stored.columns):
        return Verdict()
    return Verdict(as_new=(stored[rule.first.name] <= stored[rule.second.name]).fill_null(True))


def _at_same_site(rule: rules.AtSameSite, rows: Rows) -> Verdict:
    """The rule spares the sources that an event already has, so an unchanged row keeps it."""
    sites, listed = rows.resolved.sites, rule.sources.name
    if listed not in sites:
        return Verdict()
    agree = rule.site.name in sites and (sites[listed] == sites[rule.site.name]).fill_null(False)
    return Verdict(as_new=rows.resolved.stored[listed].is_null() | agree)


def _passes_checks(rule: rules.PassesChecks, rows: Rows) -> Verdict:
    """A row that fails only a warning goes through the plan too, for its message."""
    if not rows.may_create:
        return Verdict(as_new=False)
    entity = rule.entity
    records = pl.DataFrame({name: _as_stored(entity.field[name], rows) for name in fields_read(entity.checks)})
    passes = pl.repeat(True, records.height, eager=True)
    for check in entity.checks:
        passes.scatter(checks.faults(check, entity.field, records)["position"], False)
    for seen in rows.seen.values():
        passes &= seen.are_new()
    return Verdict(as_new=passes)


def _as_stored(field: Field, rows: Rows) -> pl.Series:
    if field.name not in rows.values.columns:
        return pl.repeat(None, rows.values.height, dtype=pl.String, eager=True)
    if field.kind == "datetime" and not field.many:
        return rows.resolved.stored[field.name].dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    values = rows.values[field.name].replace("", None)
    return pl.select(as_cells(pl.lit(values))).to_series() if field.many and field.column else values


COUNTERPARTS: dict[type[rules.Rule], Callable[[Any, Rows], Verdict]] = {
    rules.RenamesAreFree: _renames_are_free,
    rules.OnlyAsAllowed: _only_as_allowed,
    rules.Required: _required,
    rules.ClearLocalTime: _clear_local_time,
    rules.InOrder: _in_order,
    rules.AtSameSite: _at_same_site,
    rules.PassesChecks: _passes_checks,
}
"""By exact class: a subclass may ask more than its parent, so it inherits no counterpart."""


def all_have_one(in_force: Sequence[rules.Rule]) -> bool:
    return all(type(rule) in COUNTERPARTS for rule in in_force)


def judge(in_force: Sequence[rules.Rule], rows: Rows) -> Verdict:
    """Which rows surely keep all the rules."""
    verdict = Verdict()
    for rule in in_force:
        of_rule = COUNTERPARTS[type(rule)](rule, rows)
        verdict = Verdict(verdict.as_new & of_rule.as_new, verdict.as_unchanged & of_rule.as_unchanged)
    return verdict
