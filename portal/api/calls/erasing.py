"""Erasing a record."""

from typing import Any

from django.db import transaction
from rest_framework.serializers import BooleanField, CharField, IntegerField

from portal import erasing
from portal.api.call import Call
from portal.api.inputs import Flag, Input, Key, OptionalText
from portal.api.operation import operation
from portal.api.shapes import Shape
from portal.models import Role


class Erase(Input):
    key = Key(help_text="In a domain, a publisher's key or a golden id.")
    publisher = OptionalText(help_text="Whose key it is, in a domain.")
    delete_files = Flag(default=False, help_text="Also delete the stored files that hold the record.")


class HoldingFile(Shape):
    load = IntegerField()
    name = CharField()
    deleted = BooleanField()


class Erased(Shape):
    entity = CharField()
    files = HoldingFile(many=True, help_text="The stored files that hold the record, with those of others.")


@operation(Role.ADMIN, Erased, body=Erase)
def erase_record(call: Call, entity: str) -> dict[str, Any]:
    """Removes a record and its past for good. Channels get a delete, and `changed_since` a tombstone."""
    call.rights.require_unbound()
    name, body = call.entity(entity).name, call.body
    outcome = erasing.erase(call.location, name, body["key"], body["publisher"] or None, actor=call.actor)
    if body["delete_files"]:
        call.rights.require_unlimited()  # A file can hold other entities.
        transaction.on_commit(lambda: erasing.delete_stored_files(call.location, outcome.files, actor=call.actor))
    return outcome.as_json(body["delete_files"])
