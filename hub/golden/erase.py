"""Erases a golden record with its links, their past and their requests. `hub.upkeep.erase` takes the contributions."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q

from hub.errors import Refused
from hub.golden.channels.requests import listed
from hub.golden.reading.find import find_golden
from hub.golden.scope import Scope, shared_statements
from hub.golden.tasks import KIND, submit_upkeep
from hub.models import GoldenRecord, Link, Load, Location, PreviewedChange, Reference, Request, Superseded
from hub.records.search import as_stored
from hub.schema.entities import Entity


def erase_golden(location: Location, entity: Entity, key: str, publisher: str | None) -> list[Link]:
    """`key` is a publisher's key or a golden id. Gives every link that described that person, deleted ones too."""
    scope = Scope.of(location, entity.name)
    with scope.locked():
        goldens, links = _of_person(scope, as_stored(key), publisher)
    if links:
        _erase(scope, goldens, links)
    return links


def still_linked(location: Location, contribution_ids: Iterable[int]) -> set[int]:
    """After `erase_golden` these are someone else's, who had the same key earlier or later."""
    links = Link.objects.of(location).filter(contribution__in=contribution_ids)
    return set(links.values_list("contribution_id", flat=True))


def _erase(scope: Scope, goldens: set[int], links: list[Link]) -> None:
    from hub.golden.matching.store import forget

    location, entity = scope.location, scope.entity
    link_ids = [link.pk for link in links]
    own = goldens.union(GoldenRecord.unscoped.filter(merged_into__in=goldens).values_list("pk", flat=True))
    past = Superseded.objects.of(location)
    past_links = past.filter(kind="link", record_id__in=link_ids)
    # A golden record that a split or an undo took it from once had its values too.
    former = own.union(filter(None, past_links.values_list("golden_id", flat=True)))

    _refresh_dependants(scope, own)
    past.filter(kind="golden", record_id__in=former).delete()
    past_links.delete()
    Request.unscoped.filter(Q(golden__in=own) | Q(link__in=link_ids)).delete()
    Reference.unscoped.filter(link__in=link_ids).delete()
    Link.unscoped.filter(pk__in=link_ids).delete()
    # The ids stay, as other records may still refer to them.
    GoldenRecord.unscoped.filter(pk__in=own).update(values={}, overrides=None, ended=True)
    previewed = PreviewedChange.objects.of(location).filter(entity=entity.name, operation="golden")
    previewed.filter(key__in=map(str, former)).delete()
    for load in Load.objects.of(location).filter(kind=KIND, details__arguments__golden_id__in=list(own)):
        load.details["arguments"] |= {name: {} for name in ("values", "links") if name in load.details["arguments"]}
        load.save(update_fields=["details"])
    forget(location, entity.name, link_ids)


def _of_person(scope: Scope, key: str, publisher: str | None) -> tuple[set[int], list[Link]]:
    named = list(scope.rows(Link).filter(key=key, **({"publisher": publisher} if publisher else {})))
    # An undone link may have been a wrong one, and a key that is in use again may have been someone else's.
    in_use = {link.publisher for link in named if link.state == Link.State.LIVE}
    goldens = {
        link.golden.pk
        for link in named
        if link.golden
        and (link.golden.ended or link.state == (Link.State.LIVE if link.publisher in in_use else Link.State.DELETED))
    }
    if not publisher:
        goldens |= set(find_golden(scope.location, scope.name, golden_id=key).values_list("pk", flat=True))
        theirs = {link.golden_id for link in named}
        is_shared = len({link.publisher for link in named}) > 1 and (len(theirs) > 1 or None in theirs)
        if is_shared or (named and goldens - theirs):
            message = f"'{key}' names more than one {scope.name}. Give a key together with its publisher."
            raise Refused("ambiguous_key", message)
    return goldens, list({link.pk: link for link in (*named, *Link.unscoped.filter(golden__in=goldens))}.values())


def _refresh_dependants(scope: Scope, golden_ids: set[int]) -> None:
    """Records that refer to these, or that wait in quarantine because of them, are certified again."""
    dependants = defaultdict(list)
    for domain, link_id, golden_id in scope.sql(shared_statements, "referrers", goldens=listed(golden_ids)):
        dependants[domain].append((link_id, golden_id))
    for link_id in Link.unscoped.filter(candidate_ids__overlap=list(golden_ids)).values_list("pk", flat=True):
        dependants[scope.name].append((link_id, None))
    for mate in scope.queue_mates:
        if mate.name in dependants:
            links, goldens = ([id for id in ids if id] for ids in zip(*dependants[mate.name], strict=True))
            submit_upkeep(mate, "refresh", "Certification after an erase", "erase", link_ids=links, golden_ids=goldens)
