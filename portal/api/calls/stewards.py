"""Quarantine and golden records in detail, and what stewards decide about them. Each decision is a batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DateTimeField, DictField, IntegerField, ListField

from hub import models
from hub.golden.stewardship import explain, quarantine, steward
from portal.api.call import Call
from portal.api.calls.channels import PendingRequest
from portal.api.inputs import Id, Input, Key, Previewable, Text, Value
from portal.api.operation import operation
from portal.api.paging import MAX_LIMIT, Paged, history_of, page_of, page_of_history, page_through
from portal.api.shapes import Report, Shape, optional_text
from portal.models import Role

REASON = "The rule, or each field's weight."


def some(child: serializers.Field[Any, Any, Any, Any], help: str) -> ListField:
    return ListField(child=child, min_length=1, max_length=MAX_LIMIT, help_text=help)


class Candidate(Shape):
    golden_id = CharField()
    why = CharField()
    reason = DictField(help_text=REASON)
    fields = DictField()  # type: ignore[assignment]


class Case(Shape):
    id = IntegerField()
    publisher = CharField()
    key = CharField()
    cause = CharField()
    message = CharField()
    fields = DictField(help_text="Cleaned.")  # type: ignore[assignment]
    sent = DictField()
    golden_id = optional_text(help_text="Set if the record is linked, and only its change waits.")
    candidates = Candidate(many=True)


class CaseFilter(Paged):
    publisher = Text(required=False)
    cause = Text(required=False)


class Origin(Shape):
    publisher = CharField()
    key = CharField()
    batch = IntegerField(allow_null=True)


class SurvivingValue(Shape):
    name = CharField()
    value = serializers.JSONField(help_text="Null if it is empty.")
    rule = CharField()
    overridden = BooleanField()
    source = Origin(allow_null=True)  # type: ignore[assignment]


class ExplainedLink(Shape):
    id = IntegerField()
    publisher = CharField()
    key = CharField()
    why = CharField()
    reason = DictField(allow_null=True, help_text=REASON)
    values = DictField(help_text="Cleaned.")
    sent = DictField()
    cause = optional_text(help_text="Why a change of it waits in quarantine.")


class FailedCheck(Shape):
    check = CharField()
    message = CharField()


class Explanation(Shape):
    golden_id = CharField()
    ended = BooleanField()
    fields = SurvivingValue(many=True)  # type: ignore[assignment]
    links = ExplainedLink(many=True)
    failing = FailedCheck(many=True, help_text="The checks that the golden record fails.")
    requests = PendingRequest(many=True)


class GoldenChange(Shape):
    batch = IntegerField()
    time = DateTimeField()
    actor = CharField(help_text="For an approved batch, who approved it.")
    submitted_by = CharField()
    operation = CharField()
    before = DictField(allow_null=True)
    after = DictField(allow_null=True)


class Cases(Previewable):
    ids = some(Id(), "Of cases in quarantine.")


class Rejection(Cases):
    reason = Text(help_text="The publisher is told.")


class Linking(Previewable):
    id = Id(help_text="Of a case in quarantine.")
    golden_id = Key()


class Merge(Previewable):
    golden_ids = some(Key(), "These end, and their ids resolve to the one in the path.")


class PublishersKey(Input):
    publisher = Text()
    key = Key()


class Split(Previewable):
    links = some(PublishersKey(), "These leave together, as a new golden record.")


class Override(Previewable):
    values = DictField(child=Value(allow_null=True), allow_empty=False, help_text="By field; null empties it.")


class Lift(Previewable):
    names = some(Text(), "Of the fields whose override ends.")


@operation(Role.VIEWER, page_of(Case), query=CaseFilter)
def list_quarantine(call: Call, domain: str) -> dict[str, Any]:
    """The contributions that wait for a steward, oldest first."""
    cases = quarantine.quarantined(
        call.location, call.domain(domain), call.rights.acting_as(call.query.get("publisher")) or None
    )
    if "cause" in call.query:
        cases = cases.filter(cause=call.query["cause"])
    return page_through(call, cases, "id", partial(quarantine.cases_json, call.location, domain))


@operation(Role.STEWARD, Report, 202, body=Linking)
def link_case(call: Call, domain: str) -> models.Batch:
    """Links the contribution to this golden record."""
    return decide(call, steward.link, domain, call.body["id"], call.body["golden_id"])


@operation(Role.STEWARD, Report, 202, body=Cases)
def link_cases_to_best(call: Call, domain: str) -> models.Batch:
    """Links each contribution to its best candidate."""
    return decide(call, steward.link_to_best, domain, call.body["ids"])


@operation(Role.STEWARD, Report, 202, body=Cases)
def create_from_cases(call: Call, domain: str) -> models.Batch:
    """Makes each contribution a golden record of its own. For one that is linked, accepts its change."""
    return decide(call, steward.create, domain, call.body["ids"])


@operation(Role.STEWARD, Report, 202, body=Rejection)
def reject_cases(call: Call, domain: str) -> models.Batch:
    return decide(call, steward.reject, domain, call.body["ids"], call.body["reason"])


@operation(Role.VIEWER, Explanation)
def explain_golden_record(call: Call, domain: str, golden_id: str) -> dict[str, Any]:
    """Where each value came from, why each link was made, and the requests that wait."""
    call.rights.require_unbound()
    return explain.explain(call.location, call.domain(domain), golden_id)


@operation(Role.VIEWER, history_of(GoldenChange), query=Paged)
def list_golden_history(call: Call, domain: str, golden_id: str) -> dict[str, Any]:
    """Oldest first."""
    call.rights.require_unbound()
    name = call.domain(domain)
    return page_of_history(call, name, explain.golden_history(call.location, name, golden_id))


@operation(Role.STEWARD, Report, 202, body=Merge)
def merge_golden_records(call: Call, domain: str, golden_id: str) -> models.Batch:
    return decide(call, steward.merge, domain, [golden_id, *call.body["golden_ids"]])


@operation(Role.STEWARD, Report, 202, body=Split)
def split_golden_record(call: Call, domain: str, golden_id: str) -> models.Batch:
    """A split is remembered: these records are not joined again."""
    links = [(link["publisher"], link["key"]) for link in call.body["links"]]
    return decide(call, steward.split, domain, golden_id, links)


@operation(Role.STEWARD, Report, 202, body=Override)
def override_values(call: Call, domain: str, golden_id: str) -> models.Batch:
    """These values beat every publisher's until they are lifted."""
    return decide(call, steward.override, domain, golden_id, call.body["values"])


@operation(Role.STEWARD, Report, 202, body=Lift)
def lift_overrides(call: Call, domain: str, golden_id: str) -> models.Batch:
    return decide(call, steward.lift, domain, golden_id, call.body["names"])


@operation(Role.STEWARD, Report, 202, body=Previewable)
def end_golden_record(call: Call, domain: str, golden_id: str) -> models.Batch:
    """Every publisher that has the record is asked to delete it."""
    return decide(call, steward.end, domain, golden_id)


def decide(call: Call, decision: Callable[..., models.Batch], domain: str, *about: Any) -> models.Batch:
    call.rights.require_unbound()
    return decision(call.location, call.domain(domain), *about, actor=call.actor, preview=call.body["preview"])
