"""The pairs of golden records that may be one thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any

from django.db.models import Q
from psycopg.sql import SQL

from hub.errors import NotFound
from hub.golden.match_input import answers_in_force, probe_of
from hub.golden.reading.find import every_field
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_ids, shown_values
from hub.golden.stewardship.tuning import likeness, matched_scope
from hub.golden.tasks import KIND
from hub.models import Batch, GoldenRecord, Link, Location

if TYPE_CHECKING:
    import polars as pl

LINKS_A_PART = 200_000
"""A larger domain is searched in parts, newest first, which bounds the time and memory of one request."""
_SETTLING = ("merge", "merge_pairs", "dismiss")
"""These decisions only take pairs off the list, so a steward who works through it waits for no new search."""


@dataclass(frozen=True)
class Duplicates:
    results: list[dict[str, Any]]
    next: list[float] | None
    """Give it as `after` for the next page."""
    count: int
    parts: int


@dataclass(frozen=True)
class _Search:
    """All that a search's result depends on, as the key of its cache."""

    scope: Scope = field(compare=False)
    state: tuple[object, ...]
    part: int


def find_duplicates(
    location: Location, domain: str, limit: int, after: Sequence[float] | None = None, part: int = 1
) -> Duplicates:
    """Likeliest first. Pairs that a steward has dismissed, split or answered as different are left out."""
    scope = matched_scope(location, domain)
    applied = Batch.objects.of(location).filter(status__in=Batch.APPLIED, counts__has_key=domain)
    changing = applied.exclude(Q(load__kind=KIND, load__details__action__in=_SETTLING))
    last = changing.order_by("-finished_at").values_list("pk", "finished_at").first()
    found, parts = _search(_Search(scope, (location.pk, domain, scope.configuration.version, last), part))
    pairs = _still_open(scope, found)
    following = [pair for pair in pairs if after is None or _position(pair) > list(after)]
    shown = following[:limit]
    return Duplicates(_as_json(scope, shown), _position(shown[-1]) if following[limit:] else None, len(pairs), parts)


@lru_cache(maxsize=4)
def _search(search: _Search) -> tuple["pl.DataFrame", int]:
    """The result is cached, so it holds only ids and weights, and no value that an erase would have to reach."""
    from hub.db.packed import read_ids

    probe = probe_of(search.scope)
    ids = read_ids(SQL("SELECT id FROM ({}) AS link ORDER BY id DESC").format(probe.evidence.contributions))
    parts = max(ceil(len(ids) / LINKS_A_PART), 1)
    if search.part > parts:
        raise NotFound("unknown_part", f"The search for duplicates has no part {search.part}; its last is {parts}.")
    found = probe.duplicates(ids[(search.part - 1) * LINKS_A_PART :][:LINKS_A_PART] if parts > 1 else None)
    return found.sort("probability", "one", "other", descending=[True, False, False]), parts


def _still_open(scope: Scope, found: "pl.DataFrame") -> list[dict[str, Any]]:
    """Each pair of golden records once, by today's ids."""
    links = scope.rows(Link).filter(pk__in={*found["one"], *found["other"]}, state=Link.State.LIVE, golden__ended=False)
    golden_of = dict(links.values_list("pk", "golden"))
    seen = {frozenset((each.one_golden, each.other_golden)) for each in answers_in_force(scope) if each.same is False}
    pairs = []
    for pair in found.iter_rows(named=True):
        goldens = frozenset(golden_of.get(pair[end]) for end in ("one", "other"))
        if len(goldens - {None}) == 2 and goldens not in seen:
            seen.add(goldens)
            pairs.append(pair | {"goldens": sorted(filter(None, goldens))})
    return pairs


def _position(pair: dict[str, Any]) -> list[float]:
    return [-pair["probability"], pair["one"], pair["other"]]


def _as_json(scope: Scope, pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    goldens = scope.rows(GoldenRecord).in_bulk({id for pair in pairs for id in pair["goldens"]})
    shown = shown_ids(goldens)
    values = dict(zip(goldens, shown_values(scope, [each.values for each in goldens.values()]), strict=True))
    return [
        {
            "golden_ids": [shown[id] for id in pair["goldens"]],
            **likeness(pair),
            "fields": [every_field(scope, values[id]) for id in pair["goldens"]],
        }
        for pair in pairs
    ]
