"""Uploading: drop a file, say how it is read if that is in doubt, and see its preview."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.messages import ERROR
from django.core.files import File
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase

from hub.batches.loads import cancel_load, get_load
from hub.errors import Refused, WrongState
from hub.models import Batch, Load
from hub.schema.encodings import ENCODINGS
from hub.schema.fields import ATTRIBUTE
from portal.admin import saved_mappings
from portal.admin.file_reading import FileReading, lacks_publisher
from portal.admin.pages.batches import show
from portal.admin.site import Visit, page
from portal.admin.upload_forms import BatchOptions
from portal.admin.wording import without_options
from portal.downloads import download_written
from portal.models import Role
from uploads.loading.inspect import Inspection, inspect_upload
from uploads.loading.upload import receive_upload, stored_file, submit_received


@page("upload/", get=Role.PUBLISHER, post=Role.PUBLISHER, limits_itself=True)
def upload(visit: Visit) -> HttpResponse:
    options = BatchOptions(visit.configuration, visit.posted)
    if not options.is_valid():
        return visit.render("upload/file", "Upload a file", options=options, limit=settings.ASSAY_MAX_UPLOAD_BYTES)
    load = receive_upload(visit.location, posted_file(visit), actor=visit.actor)
    entity, inspection = _recognise(load)
    needs_publisher = not options.cleaned_data["publisher"] and lacks_publisher(visit.configuration, inspection)
    if inspection.is_clean and not inspection.fitting_mappings and not needs_publisher:
        batch = submit_received(
            load,
            actor=visit.actor,
            by_steward=visit.rights.edits_golden_records,
            only_entities=visit.rights.only_entities,
            entity=entity,
            preview=True,
            **options.cleaned_data,
        )
        return show(visit, batch)
    if inspection.fits_no_entity and visit.may["admin"] and not visit.rights.limit:
        return visit.redirect("proposal", load.pk)
    given = {name: value for name, value in options.cleaned_data.items() if value}
    return visit.redirect("columns", load.pk, mapping=saved_mappings.made_for(visit.location, inspection), **given)


@page("upload/<int:id>/", get=Role.PUBLISHER, post=Role.PUBLISHER)
def columns(visit: Visit, id: int) -> HttpResponse:
    load = get_load(visit.location, id)
    visit.rights.require(visit.rights.role_to_settle(load))
    if load.actor != visit.actor:
        visit.rights.require_unlimited()  # The page shows every sheet of the file.
    if load.kind != "file" or load.status == Load.Status.CANCELLED:
        raise WrongState("load_closed", f"{load} is no upload that can still be changed. Upload the file again.")
    options = BatchOptions(visit.configuration, visit.posted, _earlier_options(visit, load) | visit.request.GET.dict())
    reading = FileReading(visit, load)
    if visit.posted is not None and "refresh" not in visit.posted:
        try:
            return show(visit, _preview(visit, load, reading, options))
        except Refused as refused:
            visit.say(without_options(refused.message), ERROR)
    encodings = [(name, ENCODINGS.get(name, name), words) for name, words in reading.inspection.readings.items()]
    return visit.render(
        "upload/columns",
        "Check the columns",
        load=load,
        reading=reading,
        choices=reading.choices,
        options=options,
        encodings=encodings,
        all_encodings=ENCODINGS,
    )


@page("mappings/<slug:name>/remove/", post=Role.PUBLISHER)
def remove_mapping(visit: Visit, name: str) -> HttpResponse:
    saved_mappings.remove(visit.location, visit.rights, name)
    visit.say(f"The mapping {name} is removed.")
    return visit.back()


@page("template.xlsx", get=Role.VIEWER, limits_itself=True)
def template(visit: Visit) -> HttpResponseBase:
    from uploads.writers.template import write_template

    entities = visit.rights.require_readable(visit.entities)
    return download_written(lambda out: write_template(visit.location, out, entities), "template.xlsx")


def posted_file(visit: Visit) -> "File[Any]":
    file = visit.request.FILES.get("file")
    if file is None:
        raise Refused("no_file", "Choose a file first.")
    return file


def _recognise(load: Load) -> tuple[str | None, Inspection]:
    """Find the file's entity. A single table may have any name, if all its headers are fields of exactly one entity."""
    inspection = inspect_upload(load)
    if len(inspection.sheets) == 1 and (entity := inspection.sheets[0].suggested_entity):
        as_entity = inspect_upload(load, entity=entity)
        targets = [column.read_as.get(entity, ATTRIBUTE) for sheet in as_entity.sheets for column in sheet.columns]
        if not any(target.startswith(ATTRIBUTE) for target in targets):
            return entity, as_entity
    return None, inspection


def _earlier_options(visit: Visit, load: Load) -> dict[str, Any]:
    """The options of the load's last preview. A job that was not chosen is left open, as the entity may now change."""
    last, configuration = load.batches.order_by("pk").last(), visit.configuration
    if last is None:
        return {"publisher": load.publisher}
    chosen = any(configuration.job_for(name) != last.job for name in last.counts if name in configuration.all_entities)
    return {"publisher": load.publisher, "strict": last.strict, "job": last.job if chosen else ""}


def _preview(visit: Visit, load: Load, reading: FileReading, options: BatchOptions) -> Batch:
    for form in (reading.form, options):
        for name, errors in form.errors.items():
            raise Refused("invalid_input", f"{form[name].label}: {errors[0]}")
    mapping, inspection = reading.as_chosen()
    if not options.cleaned_data["publisher"] and lacks_publisher(visit.configuration, inspection):
        raise Refused("unknown_publisher", "Name the publisher below: the system that these records come from.")
    if name := reading.form.cleaned_data.get("save_as", ""):
        visit.rights.require_unlimited()  # Anyone's upload or feed can use a saved mapping.
        saved_mappings.require_free(visit.location, visit.rights, name)
    if load.status != Load.Status.OPEN:
        load = _start_over(visit, load)
    with transaction.atomic():
        if name:
            saved_mappings.save_on_apply(load, visit.rights, name, reading.for_later_files(mapping), inspection)
        return submit_received(
            load,
            actor=visit.actor,
            by_steward=visit.rights.edits_golden_records,
            only_entities=visit.rights.only_entities,
            entity=reading.only_entity(mapping),
            mapping=mapping,
            mapping_name=reading.saved,
            preview=True,
            **options.cleaned_data,
        )


def _start_over(visit: Visit, load: Load) -> Load:
    """Open a new load for the same file, since the way in which a submitted load is read cannot be changed."""
    stored = stored_file(load)
    with stored.on_disk() as path, path.open("rb") as content:
        fresh = receive_upload(visit.location, File(content, stored.name), actor=visit.actor)
    with suppress(WrongState):  # It has been applied meanwhile.
        cancel_load(load, visit.actor)
    return fresh
