"""The life cycle of a load, and the two calls that run through it at once."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.serializers import CharField, ChoiceField, DateTimeField, IntegerField, ListField

from hub import models
from hub.batches import loads
from hub.batches.approval import note_sender
from hub.batches.details import Details, LandedRows
from hub.config.document import DEFAULT
from hub.db.refusals import refusing
from hub.queues.continuous import continuous_load
from portal.api.bodies import RecordsParser
from portal.api.call import Call
from portal.api.gathering import Gathering
from portal.api.inputs import PREVIEW, STRICT, Input, OptionalText, Run, Text
from portal.api.operation import operation
from portal.api.paging import Paged, page_of, page_through
from portal.api.record_schemas import SENT_RECORD
from portal.api.shapes import Report, Shape, integers, optional_text
from portal.models import Role
from uploads.loading.upload import submit_upload

PUBLISHER = "The code of the system that sends the data."
JOB = "By default, the job that takes the entity."
FEW_RECORDS = 100
"""Calls with no more records than this share a transaction, if they arrive together."""

_small_calls = Gathering[Call, dict[str, int]]()


class Load(Shape):
    id = IntegerField()
    status = ChoiceField(models.Load.Status.values)
    kind = CharField(help_text="Such as rows, file, feed or undo.")
    program = CharField()
    description = CharField()
    publisher = CharField()
    actor = CharField()
    created_at = DateTimeField()
    continuous = optional_text(source="stream.name", help_text="The name of a continuous load.")
    batches = serializers.SerializerMethodField(help_text="Oldest first: an approval or a retry is a new batch.")

    def get_batches(self, load: models.Load) -> list[int]:
        return sorted(batch.pk for batch in load.batches.all())


class LoadFilter(Paged):
    status = ChoiceField(models.Load.Status.values, required=False)
    kind = Text(required=False)
    program = Text(required=False)
    publisher = Text(required=False)


class NewLoad(Input):
    program = OptionalText(help_text="What sends it.")
    description = OptionalText()
    publisher = OptionalText(help_text="For the rows that name none.")


@extend_schema_field({"type": "array", "items": SENT_RECORD})
class RecordList(serializers.Field[Any, Any, Any, Any]):
    """What is wrong with a record is for its batch to report."""

    def to_internal_value(self, data: Any) -> Any:
        import polars as pl

        if not isinstance(data, list | pl.DataFrame):
            raise serializers.ValidationError("Give one list of objects.")
        return data


class Records(Input):
    parser = RecordsParser
    entity = Text()
    publisher = OptionalText(help_text=PUBLISHER)
    records = RecordList()


class Submission(Run):
    job = Text(default=DEFAULT)


class Publication(NewLoad, Run):
    parser = RecordsParser
    records = RecordList()
    job = OptionalText(help_text=JOB)


class Upload(Input):
    file = serializers.FileField(allow_empty_file=True)
    entity = OptionalText(help_text="For a file with one table. By default, the file's name tells.")
    publisher = OptionalText(help_text=PUBLISHER)
    job = OptionalText(help_text=JOB)
    mapping = OptionalText(help_text="The name of one of the location's mappings.")
    encoding = OptionalText(help_text="Of a text file that is not UTF-8, such as cp1252.")
    map = ListField(child=serializers.RegexField("^[^=]+=.+"), default=list, help_text="Each FIELD=COLUMN.")
    strict = serializers.BooleanField(default=False, help_text=STRICT)
    preview = serializers.BooleanField(default=False, help_text=PREVIEW)

    def validate_map(self, pairs: list[str]) -> dict[str, str]:
        columns = dict(pair.split("=", 1) for pair in pairs)
        if len(columns) < len(pairs):
            raise serializers.ValidationError("Give each field one column.")
        return columns


@operation(Role.VIEWER, page_of(Load), query=LoadFilter, limits_itself=True)
def list_loads(call: Call) -> dict[str, Any]:
    """Newest first."""
    found = call.loads().filter(**call.filters).select_related("stream").prefetch_related("batches")
    return page_through(call, found, "-id", Load(many=True).to_representation)


@operation(Role.PUBLISHER, Load, 201, body=NewLoad, limits_itself=True)
def open_load(call: Call) -> dict[str, Any]:
    """Fill it by REST or SQL, in any number of calls. Then submit or cancel it."""
    return Load().to_representation(_opened(call))


@operation(Role.VIEWER, Load)
def get_load(call: Call, load: str) -> dict[str, Any]:
    return Load().to_representation(_named(call, load))


@operation(Role.PUBLISHER, integers("Added", "load", "added"), body=Records, limits_itself=True, commits_itself=True)
def add_records(call: Call, load: str) -> dict[str, int]:
    """The records are stored as they are. They are checked when the load's batch runs."""
    from uploads.loading.json_rows import are_plain

    entity, records = call.body["entity"], call.body["records"]

    @refusing()
    def add(calls: list[Call]) -> dict[str, int]:
        target = _named(call, load)
        if any(job.approval for job in call.configuration.jobs.values()):
            for actor in {each.actor for each in calls}:
                note_sender(target, actor)
        sent = records if len(calls) == 1 else [record for each in calls for record in each.body["records"]]
        return {"load": target.pk, "added": _add(call, target, entity, sent)}

    if len(records) > FEW_RECORDS or not are_plain(records):
        return add([call])
    # `add` checks the rights of one call for all. A load that is named by its id may be hidden from some tokens.
    rights = (call.rights.acting_as(call.body["publisher"]), call.rights.limit, _is_id(load) and call.token.pk)
    return _small_calls.share((call.location.pk, load, entity, rights), call, add) | {"added": len(records)}


@operation(Role.PUBLISHER, Report, 202, body=Submission)
def submit_load(call: Call, load: str) -> models.Batch:
    """Closes the load and queues its batch. Submitting again gives the same batch."""
    return loads.submit_load(_own(call, load), actor=call.actor, **call.body)


@operation(Role.PUBLISHER, Load)
def cancel_load(call: Call, load: str) -> dict[str, Any]:
    """Gives up a load that is open, or whose batches applied nothing."""
    target = _own(call, load)
    loads.cancel_load(target, call.actor)
    return Load().to_representation(target)


@operation(Role.PUBLISHER, Report, 202, body=Publication, commits_itself=True)
@refusing()
def publish_records(call: Call, entity: str) -> models.Batch:
    """Opens a load, fills it and submits it."""
    name = call.entity(entity).name
    load = _opened(call)
    # Only here, as others can add rows to a load that stays open.
    if call.rights.edits_golden_records:
        Details.change(load, by_steward=True)
    _add(call, load, name, call.body["records"])
    job = call.body["job"] or call.configuration.job_for(name)
    return loads.submit_load(load, job, actor=call.actor, preview=call.body["preview"], strict=call.body["strict"])


@operation(Role.PUBLISHER, Report, 202, body=Upload, limits_itself=True)
def upload_file(call: Call) -> models.Batch:
    """A workbook, CSV, TSV, JSON or JSON Lines file, as for `assay upload`."""
    options: dict[str, Any] = call.body | {"publisher": call.rights.acting_as(call.body["publisher"])}
    options |= {"by_steward": call.rights.edits_golden_records, "only_entities": call.rights.only_entities}
    return submit_upload(call.location, actor=call.actor, only_publisher=bool(call.token.publisher), **options)


def _is_id(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 20


def _named(call: Call, name: str) -> models.Load:
    return call.load(int(name)) if _is_id(name) else continuous_load(call.location, name)


def _own(call: Call, name: str) -> models.Load:
    load = _named(call, name)
    call.rights.require(call.rights.role_to_settle(load))
    return load


def _opened(call: Call) -> models.Load:
    body = call.body
    return loads.open_load(
        call.location,
        LandedRows(only_entities=call.rights.only_entities),
        actor=call.actor,
        program=body["program"],
        description=body["description"],
        publisher=call.rights.acting_as(body["publisher"]),
    )


def _add(call: Call, load: models.Load, entity: str, records: Any) -> int:
    from uploads.loading.json_rows import add_records

    publisher = call.rights.acting_as(call.body["publisher"])
    return add_records(load, entity, publisher, records, call.rights.only_entities, call.configuration)
