"""Why a golden record is as it is, and how it came to be."""

from typing import Any

from psycopg.sql import Literal

from hub.batches.trail import history_stamp
from hub.config.domains import HUB, DomainField
from hub.db.statements import execute
from hub.golden.channels.outbox import requests_json
from hub.golden.matching.reasons import describe
from hub.golden.reading.find import GoldenId, every_field, get_golden, these_fields
from hub.golden.reading.history import timelines, version_after
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_id, shown_values
from hub.golden.stewardship.quarantine import as_sent, shown_reason
from hub.golden.survivorship import winners
from hub.models import Batch, Contribution, Link, Location, Request, Superseded
from hub.records.failing import failed_checks

BY_STEWARD = {
    "link": "A steward linked it.",
    "create": "A steward started this golden record with it.",
    "merge": "A steward merged its golden record into this one.",
    "split": "A steward's split put it here.",
    "answer": "A steward's answer about a pair of records put it here.",
}


def explain(location: Location, domain: str, golden_id: GoldenId) -> dict[str, Any]:
    scope, golden = Scope.of(location, domain), get_golden(location, domain, golden_id)
    overrides = golden.overrides or {}
    sources = {
        name: {"publisher": publisher, "key": key, "batch": batch or None}
        for name, _, batch, publisher, key in execute(winners(scope.domain, Literal(golden.pk)))
        if name not in overrides and not golden.ended
    }
    links = list(golden.links.filter(state=Link.State.LIVE).order_by("publisher", "key"))
    sent = as_sent(links)
    pending = golden.requests.exclude(state=Request.State.ACKED).order_by("pk")
    return {
        "golden_id": shown_id(golden.pk),
        "ended": golden.ended,
        "fields": [
            {
                "name": name,
                "value": value,
                "rule": "override" if name in overrides else _rule(scope.domain.fields.get(name) or DomainField()),
                "overridden": name in overrides,
                "source": sources.get(name),
            }
            for name, value in _values(scope, golden.values).items()
        ],
        "links": [
            {
                "id": link.pk,
                "publisher": link.publisher,
                "key": link.key,
                "why": _why(link, links),
                "reason": link.reason and shown_reason(link.reason),
                "values": _values(scope, link.values),
                "sent": sent[link.pk],
                "cause": link.cause,
            }
            for link in links
        ],
        "failing": failed_checks(location, scope.entity, golden.pk),
        "requests": requests_json(location, domain, pending),
    }


def _values(scope: Scope, values: dict[str, str]) -> dict[str, Any]:
    """In a mastered record, attributes that nobody declared survive too."""
    fields = every_field(scope, *shown_values(scope, [values]))
    return fields | {name: values[name] for name in sorted(values.keys() - fields.keys()) if scope.entity.is_mastered}


def _rule(field: DomainField) -> str:
    return "rank" if field.rank else field.survive


def _why(link: Link, siblings: list[Link]) -> str:
    if link.reason is None:
        return "It started this golden record."
    if "request" in link.reason:
        return f"{link.publisher} made it for create request {link.reason['request']}."
    if "adopted" in link.reason:
        return f"{link.publisher} wrote this record before its entity was mastered."
    if "returned" in link.reason and link.publisher == HUB:
        return "It was sent under the record's own key."
    if "returned" in link.reason:
        return "Its key was linked here before it was deleted."
    if "steward" in link.reason:
        return BY_STEWARD[link.reason["steward"]]
    merged = f"The rematch in batch {link.reason['rematch']} merged it in. " if "rematch" in link.reason else ""
    if "with" not in link.reason:
        return merged.strip()
    other = next((each for each in siblings if each.pk == link.reason["with"]), None)
    compared = f" It was compared with '{other.key}' of {other.publisher}." if other else ""
    return merged + describe(link.reason) + compared


def golden_history(location: Location, domain: str, golden_id: GoldenId) -> list[dict[str, Any]]:
    """Each batch that changed its values, overrides or links, oldest first."""
    scope, golden = Scope.of(location, domain), get_golden(location, domain, golden_id)
    past = Superseded.objects.of(location)
    link_ids = {*golden.links.values_list("pk", flat=True)}
    link_ids |= {*past.filter(kind="link", golden_id=golden.pk).values_list("record_id", flat=True)}
    links = timelines(location, "link", link_ids).values()
    own = timelines(location, "golden", [golden.pk])[golden.pk]

    def after_batch(batch_id: int) -> dict[str, Any] | None:
        if (row := version_after(own, batch_id)) is None or row["ended"]:
            return None
        members = [link for each in links if (link := version_after(each, batch_id)) and link["golden_id"] == golden.pk]
        named = sorted(f"{link['publisher']} {link['key']}" for link in members if link["state"] == Link.State.LIVE)
        overridden = sorted(row["overrides"] or {})
        return {
            **these_fields(scope, *shown_values(scope, [row["values"]])),
            "links": named,
            **({"overrides": overridden} if overridden else {}),
        }

    # A link that an ack made has no batch of its own, and so shows with its echo or the record's next change.
    versions = [version for timeline in (own, *links) for version in timeline]
    moments = {batch for until, row in versions for batch in (until, row["first_batch"]) if batch}
    echoes = Contribution.objects.of(location).filter(pk__in=[link[-1][1]["contribution_id"] for link in links])
    moments.update(echoes.values_list("created_batch_id", flat=True))
    batches = Batch.objects.of(location).filter(pk__in=moments, status__in=Batch.APPLIED).order_by("pk")
    changes, before = [], None
    for batch in batches:
        if (after := after_batch(batch.pk)) != before and batch.keeps_changes:
            changes.append({**history_stamp(batch), **_change(before, after)})
        before = after
    return changes


def _change(before: dict[str, Any] | None, after: dict[str, Any] | None) -> dict[str, Any]:
    if before is None or after is None:
        return {"operation": "create" if after else "delete", "before": before, "after": after}
    names = [name for name in {**after, **before} if before.get(name) != after.get(name)]
    old, new = ({name: side.get(name) for name in names} for side in (before, after))
    return {"operation": "update", "before": old, "after": new}
