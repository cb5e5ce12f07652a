"""Finds the golden records that a record would match if it were sent. Nothing is stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from hub.config.domains import HUB
from hub.errors import unknown
from hub.golden.certification.quality import SentValues
from hub.golden.certification.references import resolved
from hub.golden.match_input import probe_of
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_ids
from hub.golden.stewardship.tuning import likeness, matched_scope
from hub.models import Location

LEAST_PROBABILITY = 0.01
_NOT_COMPARED = ("key", "publisher", "golden_id", "links")
"""These names are accepted and ignored, so that a record can be sent just as it is published or exported."""


def find_candidates(
    location: Location, domain: str, records: Sequence[Mapping[str, str | None]], publisher: str = "", limit: int = 5
) -> list[list[dict[str, Any]]]:
    """For each record, likeliest first. `publisher` is the one that would send them."""
    scope = matched_scope(location, domain)
    if publisher := publisher or (HUB if scope.entity.is_mastered else scope.domain.implied_publisher or ""):
        scope.domain.publisher(publisher)
    found = probe_of(scope).candidates(_cleaned(scope, records, publisher), publisher)
    best = (
        found.filter(pl.col("golden_id").is_not_null(), pl.col("probability") >= LEAST_PROBABILITY)
        .unique(["record", "golden_id"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("record") < limit)
    )
    shown = shown_ids(best["golden_id"])
    candidates: list[list[dict[str, Any]]] = [[] for _ in records]
    for pair in best.iter_rows(named=True):
        is_sure = pair["probability"] >= scope.domain.link_from and not pair["held"]
        candidates[pair["record"]].append({"golden_id": shown[pair["golden_id"]], **likeness(pair), "sure": is_sure})
    return candidates


def _cleaned(scope: Scope, records: Sequence[Mapping[str, str | None]], publisher: str) -> list[dict[str, str | None]]:
    """Clean the records as certification would. A record need not be complete or valid to be compared."""
    fields = scope.domain.fields
    for name in {name for record in records for name in record}.difference(fields, _NOT_COMPARED):
        raise unknown("field", name, fields)
    sent = SentValues(
        scope, {name: pl.Series([each.get(name) for each in records], dtype=pl.String) for name in fields}
    )
    sent.take_steps(pl.DataFrame({"key": [each.get("key") or "" for each in records], "publisher": publisher}))
    values = pl.DataFrame(sent.values)
    for field in (field for field in scope.entity.declared if field.target):
        named = resolved(scope, field, publisher, values[field.name].drop_nulls().unique().to_list())
        values = values.with_columns(pl.col(field.name).replace_strict(named, default=None, return_dtype=pl.String))
    return values.to_dicts()
