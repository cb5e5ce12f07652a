"""An entity's quality. The figures read every record, so they follow once the page is shown."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse

from hub.records.failing import FAILING
from hub.records.lacking import LACKING
from hub.schema.checks import Check
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.upkeep.quality import quality
from portal.admin.site import Visit, page
from portal.models import Role

SHOWN_PUBLISHERS = 8
SHOWN_OVERLAPS = 12
_WORDS = {"min": "at least", "max": "at most", "values": "one of", "pattern": "matches"}
SIZE_RANGES = ((1, 1), (2, 2), (3, 3), (4, 5), (6, 10), (11, 100))


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    link: str = ""

    @property
    def rest(self) -> int:
        return self.of - self.count

    @property
    def percent(self) -> str:
        """The share as a percentage. It is never rounded to 0% or 100%, so those mean none and all."""
        if self.count in (0, self.of):
            return f"{100 * bool(self.count)}%"
        return "<1%" if 100 * self.count < self.of else f"{100 * self.count // self.of}%"


@page("quality/", get=Role.VIEWER, limits_itself=True)
def quality_start(visit: Visit) -> HttpResponse:
    """Leads to the first entity that has records."""
    entities = list(visit.rights.require_readable(visit.entities).values())
    first = next((each for each in entities if each.input.records(visit.location).exists()), entities[0])
    return visit.redirect("quality_of", first.name)


@page("quality/<slug:entity>/", get=Role.VIEWER)
def quality_of(visit: Visit, entity: str) -> HttpResponse:
    return visit.render("quality/page", "Quality", entity=visit.entity(entity))


@page("quality/<slug:entity>/figures/", get=Role.VIEWER)
def quality_figures(visit: Visit, entity: str) -> HttpResponse:
    described = visit.entity(entity)
    figures = quality(visit.location, described)
    records, publishers = figures["records"], figures["publishers"]
    shown = sorted(sorted(publishers, key=lambda code: -publishers[code]["records"])[:SHOWN_PUBLISHERS])

    def listed(name: str, value: str = "") -> str:
        return visit.url("golden_records" if described.is_certified else "records", entity, field=name, value=value)

    def fullness(name: str) -> list[Share]:
        whole = Share(figures["fields"][name]["filled"], records, listed(_filter_of(described, name)))
        return [whole] + [
            Share(
                publishers[code]["fields"][name]["filled"],
                publishers[code]["records"],
                listed(LACKING, f"{code}:{name}"),
            )
            for code in shown
        ]

    return visit.fragment(
        "quality/figures",
        entity=described,
        records=records,
        publishers={code: publishers[code]["records"] for code in shown},
        other_publishers=len(publishers) - len(shown),
        fields={name: fullness(name) for name in figures["fields"]}.items(),
        checks=[
            (
                check,
                _described(check),
                Share(figures["checks"][check.name]["failing"], records, listed(FAILING, check.name)),
            )
            for check in described.checks
        ],
        matching=_matching(figures["matching"], records) if "matching" in figures else None,
    )


def _filter_of(entity: Entity, name: str) -> str:
    return name if name in entity.field or name.startswith(ATTRIBUTE) else ATTRIBUTE + name


def _described(check: Check) -> str:
    """Its message, or else its settings."""
    settings = check.model_dump(mode="json", exclude_defaults=True, exclude={"name", "level", "field", "when"})
    asked = (
        _WORDS.get(name, name.replace("_", " ")) + ("" if value is True else f" {_listed(value)}")
        for name, value in settings.items()
    )
    conditions = " and ".join(f"{name} is {_listed(values) or 'empty'}" for name, values in check.conditions.items())
    return check.message or f"{check.field}: {', '.join(asked)}{f', if {conditions}' if conditions else ''}"


def _listed(value: object) -> str:
    return " / ".join(map(str, value)) if isinstance(value, list) else str(value)


def _matching(figures: dict[str, Any], records: int) -> dict[str, Any]:
    sizes = Counter[str]()
    for each in figures["sizes"]:
        sizes[_size_range(each["contributions"])] += each["records"]
    tallest = max((each["linked"] + each["waiting"] for each in figures["probabilities"]), default=0)
    return {
        "overlap": [
            (each["publishers"], Share(each["records"], records)) for each in figures["overlap"][:SHOWN_OVERLAPS]
        ],
        "other_overlaps": len(figures["overlap"][SHOWN_OVERLAPS:]),
        "sizes": [(name, Share(count, records)) for name, count in sizes.items()],
        "probabilities": [
            (
                f"{100 * each['lowest']:.0f} to {each['highest']:.0%}",
                each,
                Share(each["linked"] + each["waiting"], tallest),
            )
            for each in reversed(figures["probabilities"])
        ],
    }


def _size_range(size: int) -> str:
    for low, high in SIZE_RANGES:
        if size <= high:
            return str(low) if low == high else f"{low} to {high}"
    return f"Over {SIZE_RANGES[-1][1]}"
