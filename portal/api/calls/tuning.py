"""Matching: asking for candidates, training, duplicates among golden records, and matching again."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework.serializers import BooleanField, CharField, DictField, FloatField, IntegerField, ListField

from hub import models
from hub.golden.stewardship import tuning
from hub.golden.stewardship.duplicates import LINKS_A_PART, find_duplicates
from hub.schema.values.lists import join_list
from portal.api.call import Call
from portal.api.calls.stewards import PublishersKey, decide, some
from portal.api.inputs import Flag, Input, Key, OptionalText, Previewable, Value
from portal.api.operation import operation
from portal.api.paging import Paged, page, position, total_field
from portal.api.shapes import Report, Shape, optional_text
from portal.models import Role

MOST_RECORDS = 1000


class Likeness(Shape):
    probability = FloatField()
    weights = DictField(child=FloatField(), help_text="What each field adds to the odds, in bits. Empty for a rule.")
    why = CharField()


class MatchCandidate(Likeness):
    golden_id = CharField()
    sure = BooleanField(help_text="Whether it is likely enough to be linked unasked.")


class Match(Shape):
    candidates = MatchCandidate(many=True)


class Matches(Shape):
    results = Match(many=True, help_text="One for each record, in their order.")


@extend_schema_field({"type": "object"})
class SoughtRecord(DictField):
    """Its fields, as it would be published: a value may be a list, and attributes may be nested."""

    child = Value(allow_null=True)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            nested = data.get("attributes") if isinstance(data.get("attributes"), dict) else None
            given = data if nested is None else nested | {name: data[name] for name in data.keys() - {"attributes"}}
            data = {name: self._as_cell(value) for name, value in given.items() if name != "links"}
        return super().to_internal_value(data)

    def _as_cell(self, value: Any) -> Any:
        return join_list(map(Value().run_validation, value)) if isinstance(value, list) else value


class Sought(Input):
    records = ListField(child=SoughtRecord(), min_length=1, max_length=MOST_RECORDS)
    publisher = OptionalText(help_text="The one that would send them. References are looked up among its keys.")
    limit = IntegerField(default=5, min_value=1, max_value=100, help_text="Candidates for each record.")


class TrainingRecord(Shape):
    publisher = CharField()
    key = CharField()
    golden_id = optional_text(help_text="Null while it waits in quarantine.")
    fields = DictField()  # type: ignore[assignment]


class Question(Likeness):
    a = TrainingRecord()
    b = TrainingRecord()


class Questions(Shape):
    results = Question(many=True)
    next = optional_text(help_text="Always null: answer these, and ask again.")


class QuestionLimit(Input):
    limit = IntegerField(default=10, min_value=1, max_value=MOST_RECORDS, help_text="How many pairs.")


class Echoing(Input):
    """Ignores unknown members, so that a client can send back an item just as a list gave it."""

    given: type[Shape]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            echoed = self.given().fields.keys() - self.fields.keys()
            data = {name: value for name, value in data.items() if name not in echoed}
        return super().to_internal_value(data)


class AnsweredRecord(Echoing, PublishersKey):
    given = TrainingRecord


class Answer(Echoing):
    given = Question

    a = AnsweredRecord()
    b = AnsweredRecord()
    same = Flag(allow_null=True, help_text="Null if you cannot tell.")


class Answers(Previewable):
    answers = some(Answer(), "An answer replaces an earlier one about the same pair.")


class Threshold(Shape):
    threshold = FloatField()
    pairs = IntegerField(help_text="The pairs that would be linked.")
    precision = FloatField(allow_null=True, help_text="The share of them that is expected to be right.")
    answers = IntegerField(help_text="The answers about such pairs.")


class Precision(Shape):
    link_from = FloatField()
    review_from = FloatField()
    answers = DictField(child=IntegerField(), help_text="How many say `same`, `different` and `cannot_tell`.")
    thresholds = Threshold(many=True)


class Duplicate(Likeness):
    golden_ids = ListField(child=CharField(), help_text="The older first.")
    fields = ListField(child=DictField(), help_text="Of each.")  # type: ignore[assignment]


class DuplicatePage(Shape):
    results = Duplicate(many=True)
    next = optional_text(help_text="A URL.")
    count = IntegerField(help_text="Of all pages.")
    total = total_field()
    parts = IntegerField()


class DuplicateFilter(Paged):
    part = IntegerField(default=1, min_value=1, help_text=f"Each searches {LINKS_A_PART:,} records, newest first.")


class Pairs(Previewable):
    pairs = some(ListField(child=Key(), min_length=2, max_length=2), "Each is two golden ids.")


@operation(Role.VIEWER, Matches, body=Sought)
def match_records(call: Call, domain: str) -> dict[str, Any]:
    """The golden records that each record may describe, likeliest first. Nothing is stored."""
    from hub.golden.candidates import find_candidates

    publisher = call.rights.acting_as(call.body["publisher"])
    found = find_candidates(call.location, call.domain(domain), call.body["records"], publisher, call.body["limit"])
    return {"results": [{"candidates": candidates} for candidates in found]}


@operation(Role.VIEWER, Questions, query=QuestionLimit)
def list_questions(call: Call, domain: str) -> dict[str, Any]:
    """The unanswered pairs whose answer would teach most."""
    call.rights.require_unbound()
    chosen = tuning.choose_questions(call.location, call.domain(domain), call.query["limit"])
    return {"results": tuning.questions_json(call.location, domain, chosen), "next": None}


@operation(Role.STEWARD, Report, 202, body=Answers)
def answer_questions(call: Call, domain: str) -> models.Batch:
    """Links or merges the pairs that are the same, and parts those that differ.

    The answers last, and train the model.
    """
    answers = [
        (*((each[end]["publisher"], each[end]["key"]) for end in "ab"), each["same"]) for each in call.body["answers"]
    ]
    return decide(call, tuning.answer, domain, answers)


@operation(Role.VIEWER, Precision)
def get_expected_precision(call: Call, domain: str) -> dict[str, Any]:
    """What to expect at each value of the domain's `link_from`."""
    call.rights.require_unbound()
    return tuning.expected_precision(call.location, call.domain(domain))


@operation(Role.VIEWER, DuplicatePage, query=DuplicateFilter)
def list_duplicates(call: Call, domain: str) -> dict[str, Any]:
    """Pairs of golden records that may be one thing, likeliest first."""
    call.rights.require_unbound()
    found = find_duplicates(call.location, call.domain(domain), call.query["limit"], position(call), call.query["part"])
    return page(call, found.results, found.next, lambda: found.count) | {"count": found.count, "parts": found.parts}


@operation(Role.STEWARD, Report, 202, body=Pairs)
def merge_duplicates(call: Call, domain: str) -> models.Batch:
    """Merges each pair into its older record. Pairs may overlap."""
    return decide(call, tuning.merge_pairs, domain, call.body["pairs"])


@operation(Role.STEWARD, Report, 202, body=Pairs)
def dismiss_duplicates(call: Call, domain: str) -> models.Batch:
    """Each pair is two things. It is not listed again, and no rematch merges it."""
    return decide(call, tuning.dismiss, domain, call.body["pairs"])


@operation(Role.STEWARD, Report, 202, body=Previewable)
def rematch(call: Call, domain: str) -> models.Batch:
    """Links what waits in quarantine, and merges golden records that now match for sure.

    It never splits, and keeps every steward's decision.
    """
    return decide(call, tuning.rematch, domain)
