"""A publisher's first load of a domain, during which its channel gives nothing."""

from collections import Counter
from typing import Any

from django.db.models import Count
from django.db.models.functions import Now

from hub.batches.maintenance import require_open
from hub.config.document import get_configuration
from hub.db.refusals import refusing
from hub.errors import WrongState
from hub.golden.scope import Scope
from hub.golden.tasks import submit_upkeep
from hub.models import Batch, InitialLoad, Location, Request

State = Request.State


def start_initial_load(location: Location, domain: str, publisher: str) -> None:
    """Starting again after a finish, to load the publisher anew, closes its channel once more."""
    scope = Scope.of(location, domain)
    scope.domain.publisher(publisher)
    require_open(location)
    with refusing(), scope.locked():
        if running := scope.rows(InitialLoad).filter(finished_at=None).first():
            raise WrongState(
                "initial_load_running",
                f"The initial load of {running.publisher} into {domain} has started. Finish that one first.",
            )
        times = {"started_at": Now(), "finished_at": None}
        InitialLoad.unscoped.update_or_create(location=location, domain=domain, publisher=publisher, defaults=times)
        scope.rows(Request).filter(publisher=publisher, state__in=(State.UNREAD, State.WAITING)).delete()


def finish_initial_load(location: Location, domain: str, publisher: str, actor: str) -> Batch:
    """Queue a batch that opens the channel.

    It runs after the publisher's data. A channel that opened sooner would ask for records that are still queued.
    """
    scope = Scope.of(location, domain)
    if not scope.rows(InitialLoad).filter(publisher=publisher, finished_at=None).exists():
        scope.domain.publisher(publisher)
        raise WrongState("initial_load_not_running", f"No initial load of {publisher} into {domain} is under way.")
    require_open(location)
    description = f"End of the initial load of {publisher}"
    return submit_upkeep(scope, "finish_initial_load", description, actor, publisher=publisher)


def publisher_states(location: Location) -> list[dict[str, Any]]:
    domains = get_configuration(location).domains
    if not domains:
        return []
    loads = {
        (load.domain, load.publisher): "finished" if load.finished_at else "loading"
        for load in InitialLoad.objects.of(location)
    }
    counts: Counter[tuple[str, str, str]] = Counter()
    # One query for each partial index.
    for states in (Request.ON_CHANNEL, (State.WAITING, State.PARKED)):
        grouped = Request.objects.of(location).filter(state__in=states).values_list("domain", "publisher", "state")
        counts.update({(domain, code, state): count for domain, code, state, count in grouped.annotate(Count("pk"))})
    return [
        {
            "domain": name,
            "publisher": code,
            "channel": publisher.channel,
            "initial_load": loads.get((name, code), "not_started"),
            "backlog": sum(counts[name, code, state] for state in Request.ON_CHANNEL),
            "waiting": counts[name, code, State.WAITING],
            "parked": counts[name, code, State.PARKED],
        }
        for name, domain in domains.items()
        for code, publisher in domain.publishers.items()
    ]
