"""Each publisher's outbox, the requests that it could not apply, and its initial load."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from rest_framework.fields import empty
from rest_framework.serializers import BooleanField, CharField, ChoiceField, DictField, IntegerField, ListField

from hub import models
from hub.batches.loads import require_storable
from hub.golden.channels import acks, initial_load, outbox
from portal.api.call import Call, named_in_path
from portal.api.inputs import Id, Input, Key, OptionalText
from portal.api.operation import Waiting, operation, wait_field
from portal.api.paging import MAX_LIMIT, Paged, page, page_of, page_of_list, page_through, position
from portal.api.shapes import Report, Shape, integers, optional_text
from portal.api.waiting import first_news, wait_for
from portal.models import Role

SETTLE_SECONDS = 5
PLAIN_ID_DIGITS, PLAIN_KEY_LENGTH = 18, 100


class Request(Shape):
    id = IntegerField()
    operation = ChoiceField(["create", "update", "delete", "reject"])
    golden_id = optional_text()
    key = optional_text(help_text="The publisher's own; null in a create.")
    fields = DictField()  # type: ignore[assignment]
    changed = ListField(child=CharField(), help_text="The fields that it is about.")
    reason = CharField(required=False, help_text="Why a steward rejected the contribution.")


class PendingRequest(Request):
    publisher = CharField()
    state = CharField()
    error = optional_text(help_text="What the publisher said in its ack.")


class Ack(Input):
    id = Id()
    key = Key(
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="Of the record that a create produced; it is linked.",
    )
    error = OptionalText(max_length=acks.MAX_ERROR_LENGTH, help_text="Parks the request for a steward.")

    def run_validation(self, data: Any = empty) -> Any:
        """The fields take longer over an ack than the database does, so one that is plainly sound goes past them."""
        if type(data) is dict and data.keys() <= {"id", "key"}:
            id, key = data.get("id"), data.get("key")
            key = key.decode() if type(key) is bytes else key
            is_key = key is None or (type(key) is str and len(key) <= PLAIN_KEY_LENGTH and key.isprintable())
            if is_key and type(id) is bytes and id.isdigit() and len(id) <= PLAIN_ID_DIGITS:
                return {"id": int(id), "key": key}
        return super().run_validation(data)


class Acks(Input):
    requests = ListField(child=Ack(), max_length=MAX_LIMIT)


class InitialLoad(Shape):
    domain = CharField()
    publisher = CharField()
    initial_load = ChoiceField(["not_started", "loading", "finished"])


class PublisherState(InitialLoad):
    channel = BooleanField()
    backlog = IntegerField(help_text="Requests on its channel.")
    waiting = IntegerField(help_text="Requests that wait for the key of a reference.")
    parked = IntegerField()


class ChannelQuery(Paged, Waiting):
    wait = wait_field("there is a request")


@operation(Role.VIEWER, page_of(Request), query=ChannelQuery)
def read_channel(call: Call, domain: str, publisher: str) -> dict[str, Any]:
    """The requests that wait for an ack, oldest first. 409 until the publisher's initial load has finished."""
    return first_news(call.location, call.query["wait"], partial(_requests, call, domain, publisher))


def _requests(call: Call, domain: str, publisher: str) -> dict[str, Any]:
    limit = call.query["limit"]
    with transaction.atomic():
        requests = outbox.read_channel(*_channel(call, domain, publisher), position(call) or 0, limit)
        # Only a token that could ack counts as the publisher's reading; a viewer merely looks.
        transaction.set_rollback(not call.rights.has(Role.PUBLISHER))
    backlog = outbox.backlog(call.location, domain, publisher)
    return page(call, requests, requests[-1]["id"] if len(requests) == limit else None, backlog.count)


@operation(Role.PUBLISHER, integers("Acknowledged", "acked", "parked"), body=Acks)
def acknowledge_requests(call: Call, domain: str, publisher: str) -> dict[str, int]:
    """Takes requests off the channel. An id that is not on it is ignored, so an ack can be sent again."""
    done = acks.acknowledge(*_channel(call, domain, publisher), call.body["requests"], call.actor)
    if batch := done.batch:
        # So that the publisher's next read already shows what follows from the ack.
        transaction.on_commit(lambda: wait_for(batch, SETTLE_SECONDS), robust=True)
    return {"acked": done.acked, "parked": done.parked}


@operation(Role.VIEWER, page_of(PendingRequest), query=Paged)
def list_parked_requests(call: Call, domain: str) -> dict[str, Any]:
    """The requests that were acked with an error."""
    return page_through(call, _parked(call, domain), "id", partial(outbox.requests_json, call.location, domain))


@operation(Role.STEWARD, integers("Settled", "id"))
def retry_request(call: Call, domain: str, request_id: int) -> dict[str, int]:
    """Puts a parked request back on its channel."""
    call.rights.require_unbound()
    outbox.retry_request(call.location, call.domain(domain), request_id)
    return {"id": request_id}


@operation(Role.STEWARD, integers("Settled", "id"))
def drop_request(call: Call, domain: str, request_id: int) -> dict[str, int]:
    """Gives up a parked request."""
    call.rights.require_unbound()
    outbox.drop_request(call.location, call.domain(domain), request_id)
    return {"id": request_id}


@operation(Role.VIEWER, page_of(PublisherState), query=Paged, limits_itself=True)
def list_publishers(call: Call) -> dict[str, Any]:
    """Each domain's publishers, with their initial load and backlog."""
    states = [state for state in initial_load.publisher_states(call.location) if call.rights.reads(state["domain"])]
    return page_of_list(call, [state for state in states if call.rights.publisher in ("", state["publisher"])])


@operation(Role.STEWARD, InitialLoad)
def start_initial_load(call: Call, domain: str, publisher: str) -> dict[str, Any]:
    """One publisher of a domain at a time. Its channel gives nothing until it has finished."""
    initial_load.start_initial_load(*_channel(call, domain, publisher))
    return {"domain": domain, "publisher": publisher, "initial_load": "loading"}


@operation(Role.STEWARD, Report, 202)
def finish_initial_load(call: Call, domain: str, publisher: str) -> models.Batch:
    """A batch that takes its turn behind the publisher's data, and then opens its channel."""
    return initial_load.finish_initial_load(*_channel(call, domain, publisher), call.actor)


def _channel(call: Call, domain: str, publisher: str) -> tuple[models.Location, str, str]:
    described = call.configuration.domains[call.domain(domain)]
    call.rights.acting_as(publisher)
    require_storable(publisher)
    with named_in_path():
        described.publisher(publisher)
    return call.location, domain, publisher


def _parked(call: Call, domain: str) -> QuerySet[models.Request]:
    requests = outbox.parked(call.location, call.domain(domain))
    return requests.filter(publisher=call.rights.publisher) if call.rights.publisher else requests
