"""The answers that several calls share, as the OpenAPI schema describes them."""

from functools import cache
from typing import Any

from rest_framework import serializers
from rest_framework.serializers import CharField, ChoiceField, DateTimeField, DictField, IntegerField, ListField

from hub import models
from hub.batches.report import COUNTS, GOLDEN_COUNTS


class Shape(serializers.Serializer[Any]):
    pass


@cache
def integers(name: str, *fields: str) -> type[Shape]:
    return type(name, (Shape,), {field: IntegerField() for field in fields})


def optional_text(**options: Any) -> CharField:
    return CharField(allow_null=True, **options)


class Fault(Shape):
    field = CharField()
    message = CharField()


class Problem(Shape):
    """RFC 9457."""

    type = CharField()
    title = CharField()
    status = IntegerField()
    code = CharField(help_text="Stable, for scripts.")
    detail = CharField(help_text="The cause and the way out, for people.")
    errors = Fault(many=True, required=False)  # type: ignore[assignment]


class Message(Shape):
    level = ChoiceField(models.Message.Level.values)
    entity = optional_text()
    key = optional_text(help_text="Of the record that it is about.")
    sheet = optional_text()
    line = IntegerField(allow_null=True, help_text="As an editor shows it; for JSON, the position in the list.")
    column = optional_text()
    value = optional_text()
    code = CharField()
    message = CharField()


class Counts(integers("Counts", *COUNTS)):  # type: ignore[misc]
    not_applied = IntegerField(required=False, help_text="Of a failed batch: the rows without a fault of their own.")


FieldChanges = integers("FieldChanges", "changed", "cleared")
GoldenCounts = integers("GoldenCounts", *GOLDEN_COUNTS)
FeedCounts = integers("FeedCounts", "old", "new", "added", "updated", "deleted")


class Link(Shape):
    entity = CharField()
    publisher = CharField()
    key = CharField()
    golden_id = optional_text(help_text="As it is now. Null while a new record is in quarantine.")
    cause = optional_text(help_text="Why it is in quarantine.")


class Trail(Shape):
    submitted_by = CharField(help_text="For an approval, of the batch that it approves.")
    submitted_at = DateTimeField()
    approved_by = optional_text()
    approved_at = DateTimeField(allow_null=True)
    declined_by = optional_text()
    declined_at = DateTimeField(allow_null=True)
    reason = optional_text(help_text="Why it was declined.")
    cancelled_by = optional_text()
    cancelled_at = DateTimeField(allow_null=True)


class Report(Trail):
    """A batch that has not ended has no counts or messages yet."""

    batch = IntegerField()
    load = IntegerField()
    location = CharField()
    status = ChoiceField(models.Batch.Status.values)
    counts = DictField(child=Counts(), help_text="By entity.")
    field_changes = DictField(child=DictField(child=FieldChanges()), help_text="By entity and field.")
    messages = Message(many=True, help_text="The first 100, errors first.")
    messages_total = IntegerField()
    expired = ListField(
        child=ChoiceField(models.Batch.Part.values), required=False, help_text="What retention removed."
    )
    waiting_batches = ListField(child=IntegerField(), required=False, help_text="They hold its rows under erased keys.")
    feed = FeedCounts(required=False)
    golden = DictField(child=GoldenCounts(), required=False, help_text="By domain: what became of its golden records.")
    links = Link(many=True, required=False, help_text="Of the first 100 rows of each domain.")
    dropped = DictField(child=IntegerField(), required=False, help_text="By domain: the malformed values left out.")
    requests = DictField(
        child=DictField(child=DictField(child=IntegerField())),
        required=False,
        help_text="For the channels: by domain, publisher and operation.",
    )


class Change(Shape):
    entity = CharField()
    key = optional_text()
    operation = CharField(help_text="create, update or delete; in a preview also request, for a channel.")
    publisher = optional_text()
    before = DictField(allow_null=True, help_text="The changed fields only.")
    after = DictField(allow_null=True)
