"""The contributions that wait for a steward."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import QuerySet

from hub.config.document import get_configuration
from hub.errors import NotFound, WrongState
from hub.golden.matching.reasons import describe
from hub.golden.reading.find import every_field
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_ids, shown_values
from hub.models import Contribution, GoldenRecord, Link, Location
from hub.records.search import as_stored

CAUSES = {
    "missing_value": "Missing required field",
    "failed_validation": "Failed validation",
    "unknown_reference": "Unknown reference",
    "erased_key": "Key of an erased record",
    "circle": "Closes a circle",
    "uncertain_match": "Uncertain match",
    "several_matches": "Matches several golden records",
    "multiple_links": "Second record of its publisher",
}
DOUBTS = {
    "uncertain_match": "It may or may not be the same as its candidate. A steward can link it, or create a record.",
    "several_matches": "It matches several golden records. A steward can link it to one, or merge them.",
    "multiple_links": "It matches a golden record that already has the one link that this publisher may have.",
}
"""The message of each cause that matching gives."""
SECOND_LINK = (
    "It belongs to a golden record that already has the one link that this publisher may have. "
    "It is linked there once the other is deleted or split off."
)


def quarantined(location: Location, domain: str | None = None, publisher: str | None = None) -> QuerySet[Link]:
    names = [Scope.of(location, domain).name] if domain else list(get_configuration(location).domains)
    cases = Link.objects.of(location).filter(domain__in=names, state=Link.State.LIVE, cause__isnull=False)
    cases = cases.exclude(cause=Link.REJECTED).order_by("pk")
    return cases.filter(publisher=as_stored(publisher)) if publisher else cases


def rejected(location: Location, domain: str) -> QuerySet[Link]:
    """The contributions that a steward rejected, and that their publisher has not changed since."""
    return Link.objects.of(location).filter(domain=domain, state=Link.State.LIVE, cause=Link.REJECTED).order_by("pk")


def get_cases(scope: Scope, ids: Sequence[int]) -> list[Link]:
    links: dict[int, Link] = scope.rows(Link).in_bulk([id for id in ids if 0 < id < 2**63])
    for id in ids:
        if id not in links:
            raise NotFound("unknown_case", f"The quarantine of {scope.name} has no case {id}.")
        if links[id].state != Link.State.LIVE or links[id].cause not in CAUSES:
            raise WrongState("not_quarantined", f"Case {id} has left quarantine: it was decided, corrected or deleted.")
    return [links[id] for id in sorted(links)]


def cases_json(location: Location, domain: str, links: Iterable[Link]) -> list[dict[str, Any]]:
    scope, links = Scope.of(location, domain), list(links)
    goldens = scope.rows(GoldenRecord).in_bulk({id for link in links for id in link.candidate_ids or () if id})
    sent, shown = as_sent(links), shown_ids([*goldens, *(link.golden_id for link in links)])
    return [
        {
            "id": link.pk,
            "publisher": link.publisher,
            "key": link.key,
            "cause": link.cause,
            "message": link.message,
            # A linked record keeps its earlier values while its change waits.
            "fields": every_field(scope, sent[link.pk] if link.golden_id else values),
            "sent": sent[link.pk],
            "golden_id": link.golden_id and shown[link.golden_id],
            "candidates": _candidates(scope, link, goldens, shown),
        }
        for link, values in zip(links, shown_values(scope, [link.values for link in links]), strict=True)
    ]


def _candidates(
    scope: Scope, link: Link, goldens: Mapping[int, GoldenRecord], shown: Mapping[int, str]
) -> list[dict[str, Any]]:
    return [
        {
            "golden_id": shown[id],
            "why": describe(reason),
            "reason": shown_reason(reason),
            "fields": every_field(scope, *shown_values(scope, [_last_values(goldens[id])])),
        }
        for id, reason in zip(link.candidate_ids or (), link.candidates or (), strict=False)
        if id in goldens
    ]


def _last_values(golden: GoldenRecord) -> Mapping[str, str]:
    """A candidate that ended with its last link has no values, so that link's are shown."""
    deleted = golden.links.filter(state=Link.State.DELETED).order_by("pk").last() if golden.ended else None
    values: Mapping[str, str] = (deleted or golden).values
    return values


def shown_reason(reason: Mapping[str, Any]) -> dict[str, Any]:
    """The reason for a match, without the internal id of the link that it was compared with."""
    return {name: value for name, value in reason.items() if name != "with"}


def as_sent(links: Sequence[Link]) -> dict[int, dict[str, str]]:
    """What each link's publisher sent."""
    contributions = Contribution.unscoped.filter(pk__in=[link.contribution_id or 0 for link in links])
    attributes = dict(contributions.values_list("pk", "attributes"))
    return {link.pk: attributes.get(link.contribution_id or 0, {}) for link in links}
