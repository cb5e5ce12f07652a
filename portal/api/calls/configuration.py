"""Reading, previewing and changing the location's configuration."""

from typing import Any

from rest_framework.serializers import BooleanField, CharField, DictField, IntegerField, ListField

from hub.upkeep.configuration_preview import preview_configuration
from hub.upkeep.configure import show, version_of
from portal.api.call import Call
from portal.api.inputs import Flag, Id, Input, Text
from portal.api.operation import operation
from portal.api.shapes import Shape
from portal.audited import save_configuration
from portal.models import Role

MAX_DOCUMENT_LENGTH = 2_000_000


class StoredConfiguration(Shape):
    version = IntegerField()
    toml = CharField(allow_blank=True)


class NewConfiguration(Input):
    toml = Text(max_length=MAX_DOCUMENT_LENGTH, allow_blank=True, trim_whitespace=False)
    preview = Flag(default=False, help_text="Change nothing, and answer with what would change.")
    replace = Flag(default=False, help_text="Also remove the tables that `toml` does not name.")
    version = Id(required=False, help_text="Save only if this version is still in force.")


def _of_preview(help_text: str) -> ListField:
    return ListField(child=DictField(), required=False, help_text=f"Of a preview: {help_text}")


class ConfigurationChange(Shape):
    version = IntegerField(help_text="The version that is now in force.")
    changed = BooleanField()
    preview = BooleanField()
    batches = ListField(child=IntegerField(), required=False, help_text="Those that convert and certify stored data.")
    diff = CharField(required=False, allow_blank=True, help_text="Of a preview: the lines that differ.")
    differences = _of_preview("each setting's `path`, `before` and `after`.")
    unconverted = _of_preview("the `entity`, `field`, `code`, `count` and `examples` of values that would not convert.")
    warnings = _of_preview("all else that its batches would report, in the same form.")
    hidden = _of_preview("the `entity`, `field`, `records` and `message` of what would vanish from view.")
    failing = _of_preview("each new `check` of an `entity`, with the stored `records` that would fail it.")
    effects = _of_preview("the `description`, `status`, `counts` and `golden` of each batch that it would start.")


@operation(Role.ADMIN, StoredConfiguration)
def get_configuration(call: Call) -> dict[str, Any]:
    call.rights.require_unbound()
    version = version_of(call.location)
    return {"version": version, "toml": show(call.location, version)}


@operation(Role.ADMIN, ConfigurationChange, body=NewConfiguration)
def change_configuration(call: Call) -> dict[str, Any]:
    """Changes the configuration, as `assay configure` does.

    The batches that it starts are queued, and not waited for.
    """
    call.rights.require_unbound()
    text, replace = call.body["toml"], call.body["replace"]
    if call.body["preview"]:
        return preview_configuration(call.location, text, call.actor, replace).as_json()
    saved = save_configuration(call.location, text, call.actor, replace, call.body.get("version"))
    batches = [batch.pk for batch in saved.batches]
    return {"version": saved.version, "changed": saved.changed, "preview": False, "batches": batches}
